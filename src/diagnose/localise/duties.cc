#include "diagnose/localise/duties.h"

#include <cmath>

#include "base/statistics.h"

namespace walkdown::inline diagnose {
namespace {

constexpr std::size_t kFewestGpus = 4;
// Samples alias with the step, and among many GPUs one stands out by chance in a short stretch.
constexpr std::size_t kFewestSamples = 6;

}  // namespace

Duties MeasureDuties(const Evidence& evidence, const Symptom& symptom, Time first_shift, const Interval& slow,
                     Signal signal) {
  Duties duties{.signal = signal};
  std::vector<double> changes;
  std::vector<double> levels;
  std::vector<double> errors;
  for (const PartIndex gpu : WorkingGpus(evidence)) {
    Curve curve = Within(evidence.series.CurveOf(gpu, signal), symptom.running);
    // Profiling counters drop to zero on GPUs that are working.
    std::erase_if(curve, [&](const Point& point) { return point.value <= 0 || symptom.IsLull(point.to); });
    const Curve before = Within(curve, {.to = first_shift});
    const Curve during = Within(curve, slow);
    if (before.size() < kFewestSamples || during.size() < kFewestSamples) continue;
    const Duty duty{Median(Values(before)).value_or(1), Median(Values(during)).value_or(1),
                    during[during.size() / 2].origin};
    errors.push_back(
        RobustDeviation(Values(before)).value_or(0) / duty.before *
        std::sqrt(1.0 / static_cast<double>(before.size()) + 1.0 / static_cast<double>(during.size())));
    duties.by_gpu.emplace(gpu, duty);
    changes.push_back(duty.Change());
    levels.push_back(duty.during);
  }
  if (changes.size() < kFewestGpus) return {};
  // The slow side may be half of a small job, so the reference leans towards those that wait.
  const double lean = signal == Signal::kGpuUtilisation ? 0.6 : 0.4;
  duties.usual_change = Quantile(changes, lean).value_or(1);
  duties.usual_during = Quantile(levels, lean).value_or(0);
  duties.error = Median(errors).value_or(0);
  return duties;
}

// A GPU that waits in a collective keeps only a few SMs busy, whatever its work is. Tensor activity shows the
// same for work that uses those cores, and power is the last resort. The one that more GPUs have is taken.
Duties MeasureWork(const Evidence& evidence, const Symptom& symptom, Time first_shift, const Interval& slow) {
  Duties work = MeasureDuties(evidence, symptom, first_shift, slow, Signal::kSmActivity);
  if (Duties tensor = MeasureDuties(evidence, symptom, first_shift, slow, Signal::kTensorActivity);
      tensor.by_gpu.size() > work.by_gpu.size())
    work = std::move(tensor);
  return work.by_gpu.empty() ? MeasureDuties(evidence, symptom, first_shift, slow, Signal::kGpuPower) : work;
}

}  // namespace walkdown::inline diagnose
