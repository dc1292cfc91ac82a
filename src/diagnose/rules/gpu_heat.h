// Whether a GPU is hot, which depends on its maker and its sensor.
#pragma once

#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

struct HeatSensor {
  Signal signal;
  double hot_celsius = 0;  // From here, heat may be what lowers the clock.
};

HeatSensor HeatSensorOf(const RuleInput& input, PartIndex gpu);

double HotMemoryCelsius(const RuleInput& input, PartIndex gpu);

}  // namespace walkdown::inline diagnose
