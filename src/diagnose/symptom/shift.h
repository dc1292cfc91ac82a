#pragma once

#include <optional>

#include "diagnose/symptom/levels.h"
#include "diagnose/symptom/symptom.h"

namespace walkdown::inline diagnose {

struct Shift {
  double baseline = 0;
  double worst = 0;
  Slowdown slowdown;
};

// `costs` rise when the work slows, and `found` are their levels.
std::optional<Shift> FindSlowdown(const Curve& costs, const Levels& found);

}  // namespace walkdown::inline diagnose
