// How each GPU's reading of one signal changed when the job slowed.
#pragma once

#include <map>

#include "diagnose/symptom/symptom.h"

namespace walkdown::inline diagnose {

struct Duty {
  double before = 0;
  double during = 0;
  Origin origin;

  double Change() const { return during / before; }
};

struct Duties {
  Signal signal{};
  std::map<PartIndex, Duty> by_gpu;
  double usual_change = 1;
  double usual_during = 0;
  double error = 0;  // The standard error of one GPU's change, from the scatter of the samples.

  double Departure(PartIndex gpu) const {
    const auto found = by_gpu.find(gpu);
    return found == by_gpu.end() ? 0 : found->second.Change() / usual_change - 1;
  }
};

// Empty with too few GPUs or samples.
Duties MeasureDuties(const Evidence& evidence, const Symptom& symptom, Time first_shift, const Interval& slow,
                     Signal signal);
// The same, by the best sign of work that the GPUs have.
Duties MeasureWork(const Evidence& evidence, const Symptom& symptom, Time first_shift, const Interval& slow);

}  // namespace walkdown::inline diagnose
