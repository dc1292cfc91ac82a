#include "diagnose/localise/lateness.h"
#include <array>
#include <utility>

namespace walkdown::inline diagnose {

std::string_view ToString(RankActivity activity) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"its GPU kernels", "work on the host", "data loading"});
  return kNames.at(static_cast<std::size_t>(activity));
}

Lateness Localise(const Evidence& evidence, const Symptom& symptom) {
  Lateness lateness;
  if (!evidence.job) return lateness;
  LocaliseByTraces(evidence, lateness);
  if (!lateness.measured) LocaliseByWork(evidence, lateness);
  if (!lateness.measured) LocaliseByCollectives(evidence, symptom, lateness);
  // The timings of the first few slow steps are too few to name anyone, so until then they count as none.
  const bool too_early = symptom.slowdown && symptom.step_time && !lateness.Any() &&
                         symptom.slowdown->span.Length() <
                             *symptom.step_time * (kFewestOperations + 1) * (1 + symptom.slowdown->fraction);
  const bool measured = std::exchange(lateness.measured, lateness.measured && !too_early);
  LocaliseByDuty(evidence, symptom, lateness);
  lateness.measured |= measured;
  lateness.waiting = MeasureWaiting(evidence, symptom, lateness);
  return lateness;
}

}  // namespace walkdown::inline diagnose
