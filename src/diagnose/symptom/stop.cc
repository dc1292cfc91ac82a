#include "diagnose/symptom/stop.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/symptom/origins.h"

namespace walkdown::inline diagnose {
namespace {

// The watchdog speaks only after its timeout, so the wait began that much earlier.
std::optional<Stop> WaitFromTimeouts(const Graph& graph, const Errors& errors) {
  const ProcessFailure* first = nullptr;
  std::set<PartIndex> reporters;
  std::vector<double> starts;
  for (const ProcessFailure* const error : errors) {
    if (!error->IsTimeout()) continue;
    if (first == nullptr || (first->comm()->waited == 0s && error->comm()->waited > 0s)) first = error;
    if (error->rank) reporters.insert(error->part);
    if (error->time && error->comm()->waited > 0s)
      starts.push_back(Seconds((*error->time - error->comm()->waited).time_since_epoch()));
  }
  if (first == nullptr) return std::nullopt;
  Stop stop{.hung = true, .onset = first->time, .fact = Retell(graph, *first)};
  stop.fact.layer = Layer::kSymptom;
  if (const CommError& wait = *first->comm();
      !reporters.empty() && !wait.operation.empty() && wait.waited > 0s)
    stop.fact.text = fmt::format("{} timed out after {} in {}", Count(reporters.size(), "rank"),
                                 FormatDuration(wait.waited), wait.operation);
  if (const std::optional<double> start = Median(starts)) stop.onset = FromUnixSeconds(*start);
  return stop;
}

std::optional<Stop> HangFromRecorders(const Evidence& evidence) {
  std::optional<Stop> stop;
  std::size_t waiting = 0;
  for (const Recorder& recorder : evidence.recorders) {
    const auto pending = [](const auto& group) {
      return group.second.pending || !group.second.pending_peers.empty();
    };
    if (std::ranges::none_of(recorder.groups, pending)) continue;
    ++waiting;
    if (!stop) stop = Stop{.hung = true, .fact = {.layer = Layer::kSymptom, .origin = recorder.origin}};
    stop->onset = std::max(stop->onset, recorder.time);
  }
  if (stop)
    stop->fact.text = fmt::format("{} of {} flight recorders end in an operation that never finished",
                                  waiting, evidence.recorders.size());
  return stop;
}

// Ranks differ by an operation all the time. The same difference in a later report is a hang.
std::optional<Stop> HangFromRas(const Evidence& evidence) {
  constexpr Duration kLongestOperation = 30s;
  std::map<std::pair<PartIndex, std::string>, Time> first_seen;
  for (const Event& event : evidence.events) {
    if (event.kind != EventKind::kRankBehind || !event.time) continue;
    const Duration apart =
        *event.time - first_seen.try_emplace({event.part, event.text}, *event.time).first->second;
    if (apart < kLongestOperation) continue;
    return Stop{.hung = true,
                .fact = {Layer::kSymptom,
                         fmt::format("two RAS reports {} apart show no progress", FormatDuration(apart)),
                         event.origin}};
  }
  return std::nullopt;
}

std::optional<Stop> DeathFromErrors(const Graph& graph, const FatalErrors& fatal) {
  const ProcessFailure* const first = fatal.First();
  if (first == nullptr) return std::nullopt;
  Stop stop{.onset = first->time, .fact = Retell(graph, *first)};
  stop.fact.layer = Layer::kSymptom;
  for (const ProcessFailure* const error : fatal.all) {
    if (error->time && !first->time) stop.onset = std::min(stop.onset.value_or(*error->time), *error->time);
  }
  return stop;
}

// What shows, apart from the job's errors, that its work stood still.
std::optional<Stop> Standstill(const Evidence& evidence, const std::optional<Stop>& quiet) {
  if (evidence.job && evidence.job->ending == Ending::kCompleted) return std::nullopt;
  std::optional<Stop> stop = HangFromRecorders(evidence);
  if (!stop) stop = HangFromRas(evidence);
  if (!stop && quiet && quiet->hung) stop = quiet;
  return stop;
}

// Errors arrive late, and from victims. The work stopped after its last step.
void DateByLastWork(const Evidence& evidence, const std::optional<Stop>& quiet, Stop& stop) {
  constexpr Duration kLongestErrorDelay = 20min;
  const auto before_error = [&](const Step& step) {
    return step.time && (!stop.onset || *step.time <= *stop.onset);
  };
  const auto last = std::find_if(evidence.steps.rbegin(), evidence.steps.rend(), before_error);
  std::optional<Time> stopped = last == evidence.steps.rend() ? std::nullopt : last->time;
  if (quiet && (!stopped || quiet->onset > *stopped + 2min)) stopped = quiet->onset;
  if (stopped && (!stop.onset || (*stopped < *stop.onset && *stop.onset - *stopped < kLongestErrorDelay)))
    stop.onset = stopped;
  if (!stop.onset && evidence.job) stop.onset = evidence.job->end;
}

}  // namespace

void FindStop(const Evidence& evidence, const std::optional<Activity>& activity, Symptom& symptom) {
  const std::optional<Stop> quiet = activity ? activity->stopped : std::nullopt;
  FatalErrors& fatal = symptom.fatal;
  fatal = FindFatalErrors(evidence, activity && !quiet ? std::optional(activity->busy) : std::nullopt);
  const std::optional<Stop> standstill = Standstill(evidence, quiet);
  fatal.origins = ChooseOrigins(fatal.all, standstill.has_value());

  std::optional<Stop>& stop = symptom.stop;
  // After an origin, the others' timeouts are only how they learnt of it.
  const std::optional<Stop> wait = WaitFromTimeouts(evidence.graph, fatal.all);
  const bool job_spoke =
      std::ranges::any_of(fatal.all, [](const ProcessFailure* error) { return !error->IsTerminal(); });
  if (fatal.origins.empty()) stop = wait || job_spoke ? wait : standstill;
  if (!stop) stop = DeathFromErrors(evidence.graph, fatal);
  // A job that has ended leaves its GPUs idle without anything being wrong.
  const bool ended = evidence.job && (evidence.job->end || evidence.job->ending == Ending::kCompleted);
  if (!stop && quiet && !ended) {
    stop = quiet;
    stop->only_idle = true;
  }
  if (stop && wait && wait->onset && !(stop->onset && stop->onset < wait->onset)) {
    stop->onset = wait->onset;
  } else if (stop) {
    DateByLastWork(evidence, quiet, *stop);
  }
}

}  // namespace walkdown::inline diagnose
