#include "resolve/attempts/ending.h"

#include <fmt/format.h>

#include <algorithm>

#include "resolve/attempts/tenancy.h"

namespace walkdown::inline resolve {
namespace {

void EndWithLog(const Evidence& evidence, Job& job) {
  const auto finish = std::ranges::find(evidence.failures.rbegin(), evidence.failures.rend(),
                                        MessageClass::kFinish, &ProcessFailure::kind);
  if (finish == evidence.failures.rend() || evidence.steps.empty() ||
      std::ranges::any_of(evidence.failures, &ProcessFailure::IsTerminal))
    return;
  // A script may train in several stages.
  const Step& last = evidence.steps.back();
  if (last.origin.source == finish->origin.source ? last.origin > finish->origin
                                                  : !finish->time || last.time > finish->time)
    return;
  job.ending = Ending::kCompleted;
  job.end = finish->time ? finish->time : last.time;
}

void EndWithLabels(const Evidence& evidence, Job& job) {
  const std::string& id = evidence.graph[job.part].name;
  std::optional<Interval> own;
  for (const Step& step : evidence.steps) {
    if (step.time) own = Including(own, *step.time);
  }
  for (const Tenancy& tenancy : evidence.tenancies) {
    if (IsOfJob(tenancy, id) && tenancy.held.to != Interval{}.to)
      own = Including(Including(own, tenancy.held.from), tenancy.held.to);
  }
  std::optional<Time> end;
  for (const Tenancy& other : own ? evidence.tenancies : std::vector<Tenancy>()) {
    if (IsOfJob(other, id) || !job.gpus.contains(other.part)) continue;
    if (other.held.from > own->to) end = std::min(end.value_or(other.held.from), other.held.from - 1s);
    if (other.held.to < own->from) job.start = std::max(job.start, std::optional(other.held.to + 1s));
  }
  if (!job.end) job.end = end;
}

}  // namespace

Attempt AttemptOf(const JobRecord& record, int number, const Clocks& clocks) {
  const JobDetail& detail = record.said->detail;
  Attempt attempt{.number = number,
                  .start = clocks.Correct(record.said->stamp, {}),
                  .ending = EndingNamed(detail.state),
                  .scheduler = detail.space.empty() ? "Slurm" : "Kubernetes",
                  .state = detail.state,
                  .origin = record.source->At(record.said->line)};
  // Until a job ends, its EndTime is only its time limit.
  if (attempt.ending != Ending::kNone) attempt.end = clocks.Correct(detail.end, {});
  return attempt;
}

std::optional<ProcessFailure> EndingAsFailure(const Attempt& attempt, PartIndex job) {
  FailureDetail failure{.speaker = Speaker::kScheduler,
                        .text = fmt::format("{} reports the job as {}", attempt.scheduler, attempt.state),
                        .is_state = true};
  const auto blame = [&](CauseId cause, Strength strength) {
    std::tie(failure.cause, failure.strength) = std::pair(cause, strength);
  };
  switch (attempt.ending) {
    case Ending::kNone:
    case Ending::kCompleted: return std::nullopt;
    case Ending::kFailed: failure.kind = MessageClass::kCleanUp; break;
    case Ending::kTimeLimit: blame("job.time_limit"_cause, Strength::kOutside); break;
    case Ending::kPreempted: blame("job.preempted"_cause, Strength::kOutside); break;
    case Ending::kRequeued: blame("job.preempted"_cause, Strength::kSignal); break;
    case Ending::kCancelled: blame("job.cancelled"_cause, Strength::kSignal); break;
    case Ending::kOutOfMemory: blame("host.oom"_cause, Strength::kDecisive); break;
    case Ending::kNodeFailure: blame("host.down"_cause, Strength::kDecisive); break;
  }
  return ProcessFailure{failure, job, attempt.end, attempt.origin, {Speaker::kScheduler}};
}

void InferEnd(Evidence& evidence) {
  if (!evidence.job) return;
  Job& job = *evidence.job;
  if (job.state.empty() && !job.end) EndWithLog(evidence, job);
  EndWithLabels(evidence, job);
}

}  // namespace walkdown::inline resolve
