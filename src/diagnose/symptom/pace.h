// How fast the work went, from step times or, without them, from the work's other traces.
#pragma once

#include <optional>

#include "diagnose/symptom/symptom.h"

namespace walkdown::inline diagnose {

struct Activity {
  Interval busy;                // From the first to the last sample under load.
  std::optional<Stop> stopped;  // Set when the GPUs went quiet for good.
};

// At each time, the median of the working GPUs that were ever under load.
Curve MedianOverGpus(const Evidence& evidence, Signal signal);

// Empty without GPU power over time, or when the GPUs never worked.
std::optional<Activity> FindActivity(const Evidence& evidence);

// Each fills in the pace of `symptom`, and leaves `pace_measured` false when it has too little to go on.
void MeasureSteps(const Evidence& evidence, const std::optional<Activity>& activity, Symptom& symptom);
void MeasureServing(const Evidence& evidence, Symptom& symptom);
void MeasureGpuWork(const Evidence& evidence, Symptom& symptom);

}  // namespace walkdown::inline diagnose
