#include "diagnose/symptom/symptom.h"

#include <algorithm>

#include "diagnose/symptom/divergence.h"
#include "diagnose/symptom/stop.h"

/// @rules Symptoms
/// - A job has slowed when its step time rises beyond its own noise, or when it has three irregular long
///   steps. Two last steps are enough if they are {kSmallestActivitySlowdown percent} slower and the GPUs did
///   that much less work in them.
/// - Without steps, it has slowed when tensor activity or GPU power falls by
///   {kSmallestActivitySlowdown percent}, or when an inference server's latency or throughput is
///   {kSmallestServingSlowdown percent} worse.
/// - It has hung when it has timeouts with no origin, unfinished operations in its flight recorders, two
///   equal RAS reports 30 s apart, or high utilisation at idle power. The hang is dated back by the timeout.
/// - It has died when its log has a fatal error, when the scheduler says so, or when its GPUs went idle.
///   Errors arrive late, so that is dated at the last step.
/// - Warm-up, checkpoints, evaluation and long steps at a fixed period are set aside. So is a rise of under
///   3% in the first {kUntilWarm}. A new batch size restarts the baseline.
/// - The steps of a progress bar have no times. They are dated only when together they last as long as the
///   GPUs worked.

namespace walkdown::inline diagnose {

std::vector<PartIndex> WorkingGpus(const Evidence& evidence) {
  if (const std::optional<PartIndex> host = evidence.job ? std::nullopt : FocusHost(evidence))
    return evidence.graph.Children(*host, PartKind::kGpu);
  if (!evidence.job || evidence.job->hosts.empty()) return evidence.graph.OfKind(PartKind::kGpu);
  return {evidence.job->gpus.begin(), evidence.job->gpus.end()};
}

bool Symptom::IsLull(Time time) const {
  if (!slowdown || slowdown->course == Course::kSteady || !slowdown->span.Contains(time)) return false;
  const Point* const cost = PointAt(costs, time);
  return cost == nullptr || cost->value < slowdown->slow_from;
}

Symptom FindSymptom(const Evidence& evidence) {
  Symptom symptom;
  const std::optional<Activity> activity = FindActivity(evidence);
  if (evidence.job) symptom.running = evidence.job->Lifetime();
  if (activity) {
    symptom.running.from = std::max(symptom.running.from, activity->busy.from + 1s);
    symptom.last_progress = std::min(activity->busy.to, symptom.running.to);
    if (activity->stopped) symptom.running.to = std::min(symptom.running.to, activity->busy.to);
  }
  FindStop(evidence, activity, symptom);
  symptom.divergence = FindDivergence(evidence, symptom.stop.has_value());
  if (symptom.stop && symptom.stop->onset)
    symptom.running.to = std::min(symptom.running.to, *symptom.stop->onset);

  MeasureSteps(evidence, activity, symptom);
  const bool steps_dated = !evidence.steps.empty() && evidence.steps.back().time;
  if (steps_dated) symptom.last_progress = evidence.steps.back().time;
  if (!symptom.pace_measured) MeasureServing(evidence, symptom);
  if (!symptom.pace_measured || (symptom.slowdown && symptom.slowdown->shifts.empty()))
    MeasureGpuWork(evidence, symptom);
  return symptom;
}

}  // namespace walkdown::inline diagnose
