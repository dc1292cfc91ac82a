// A GPU that waits does less work a second, in step with the slowdown. One that has more to do does not.
#include <fmt/format.h>

#include <cmath>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/localise/duties.h"
#include "diagnose/localise/lateness.h"
#include "diagnose/significance.h"

namespace walkdown::inline diagnose {
namespace {

double QuantileOfChanges(const Duties& duties, double fraction) {
  std::vector<double> changes;
  for (const auto& [gpu, duty] : duties.by_gpu) changes.push_back(duty.Change());
  return Quantile(std::move(changes), fraction).value_or(1);
}

Fact TellChange(const Duties& duties, std::string_view meaning) {
  return {Layer::kGpu,
          fmt::format("the {} of {} is at {} of what it was, in the median{}", Describe(duties.signal).name,
                      Count(duties.by_gpu.size(), "GPU"), Percent(QuantileOfChanges(duties, 0.5)), meaning),
          duties.by_gpu.begin()->second.origin};
}

// Whether a change by this share would stand out in the GPUs' median.
bool WouldShow(const Duties& duties, double share) {
  const auto gpus = static_cast<double>(duties.by_gpu.size());
  return gpus > 0 && share > CriticalScore(1, gpus) * duties.error / std::sqrt(gpus);
}

std::map<PartIndex, double> IdlingByHost(const Graph& graph, const Duties& utilisation) {
  std::map<PartIndex, double> idling;
  for (const auto& [gpu, duty] : utilisation.by_gpu) {
    double& most = idling[graph.HostOf(gpu).value_or(gpu)];
    most = std::max(most, 1 - duty.Change());
  }
  return idling;
}

}  // namespace

Waiting MeasureWaiting(const Evidence& evidence, const Symptom& symptom, const Lateness& lateness) {
  Waiting waiting;
  const std::optional<Slowdown>& slowdown = symptom.slowdown;
  // A pace that was itself measured by the GPUs' work says nothing more of it.
  if (!slowdown || !slowdown->sustained || slowdown->shifts.empty() || !symptom.pace_from_steps)
    return waiting;
  const Interval& slow = slowdown->span;
  const double lost = slowdown->LostShare();
  const auto measure = [&](Signal signal) {
    return MeasureDuties(evidence, symptom, slow.from, slow, signal);
  };
  // Utilisation is in whole percent.
  if (const Duties busy = measure(Signal::kGpuUtilisation); lost > 0.015 && lost > 4 * busy.error)
    waiting.idling = IdlingByHost(evidence.graph, busy);

  const Duties work = MeasureWork(evidence, symptom, slow.from, slow);
  if (!WouldShow(work, lost / 2)) return waiting;
  if (QuantileOfChanges(work, 0.5) < 1 - lost / 4) {
    waiting.longer = TellChange(work, "");
    return waiting;
  }
  // A GPU at its power cap draws the same whether it waits or not.
  if (work.signal == Signal::kGpuPower || QuantileOfChanges(work, 0.1) < 1 - lost / 3 - 2 * work.error ||
      lateness.Any() || !lateness.slow_between_hosts.empty() || !lateness.slow_inside_host.empty())
    return waiting;
  // GPUs that are all clocked down are as busy as before, too.
  const Duties clocks = measure(Signal::kSmClock);
  if (QuantileOfChanges(clocks, 0.5) < 1 - lost / 2) return waiting;
  const std::string if_waiting = fmt::format("; GPUs that waited would be at {}", Percent(1 - lost));
  waiting.no_longer =
      Late{.part = evidence.job.value().part, .onset = slow.from, .facts = {TellChange(work, if_waiting)}};
  if (!clocks.by_gpu.empty()) waiting.no_longer->facts.push_back(TellChange(clocks, ""));
  return waiting;
}

}  // namespace walkdown::inline diagnose
