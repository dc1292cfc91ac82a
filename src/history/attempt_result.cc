#include "history/attempt_result.h"

#include <algorithm>

#include "diagnose/episode.h"
#include "resolve/resolver.h"

namespace walkdown::inline history {
namespace {

// A longer wait for the first step is more likely a log that lacks its beginning, or is in another zone.
constexpr Duration kLongestStartUp = 45min;

std::optional<Time> LastMoment(const Evidence& evidence) {
  if (evidence.job && evidence.job->end) return evidence.job->end;
  std::optional<Time> last = evidence.window ? std::optional(evidence.window->to) : std::nullopt;
  for (const ProcessFailure& failure : evidence.failures) last = std::max(last, failure.time);
  return last;
}

Duration TimeHung(const Symptom& symptom, const Evidence& evidence) {
  if (!symptom.stop) return 0s;
  Duration waited{};
  for (const ProcessFailure& failure : evidence.failures) {
    if (failure.IsTimeout()) waited = std::max(waited, failure.comm()->waited);
  }
  const std::optional<Time> last = LastMoment(evidence);
  if (!symptom.stop->hung || !symptom.stop->onset || !last) return waited;
  return std::max(waited, *last - *symptom.stop->onset);
}

Duration TimeSlowed(const Symptom& symptom) {
  if (!symptom.slowdown || symptom.slowdown->shifts.empty() || symptom.costs.empty()) return 0s;
  const Interval span{std::max(symptom.slowdown->span.from, symptom.costs.front().from),
                      std::min(symptom.slowdown->span.to, symptom.costs.back().to)};
  if (span.Length() <= 0s) return 0s;
  const std::optional<double> before = MedianWithin(symptom.costs, {.to = span.from});
  const std::optional<double> during = MeanWithin(symptom.costs, span);
  const double worst = symptom.slowdown->LostShare();
  const double share = before > 0 && during > before ? std::min(worst, 1 - *before / *during) : worst;
  return FromSeconds(Seconds(span.Length()) * share);
}

Duration TimeToStart(const Evidence& evidence) {
  const std::vector<Step>& steps = evidence.steps;
  if (!evidence.job || !evidence.job->start || steps.size() < 2 || !steps[0].time || !steps[1].time)
    return 0s;
  // The first line stands for as much work as the second.
  const Duration wait = *steps[0].time - (*steps[1].time - *steps[0].time) - *evidence.job->start;
  return wait > 0s && wait <= kLongestStartUp ? wait : 0s;
}

std::optional<Duration> TimeSinceCheckpoint(const Symptom& symptom, const Evidence& evidence) {
  std::optional<int> saved;
  for (const Event& event : evidence.events) {
    if (event.kind == EventKind::kCheckpoint && event.saves_state) saved = std::max(saved, event.code);
  }
  if (!saved || evidence.steps.empty()) return std::nullopt;
  const Step& last = evidence.steps.back();
  if (last.number <= *saved) return 0s;
  const auto at = std::ranges::find(evidence.steps, *saved, &Step::number);
  if (at != evidence.steps.end() && at->time && last.time > at->time) return *last.time - *at->time;
  const Duration each = symptom.step_time.value_or(last.duration);
  if (each <= 0s) return std::nullopt;
  return FromSeconds(Seconds(each) * static_cast<double>(last.number - *saved));
}

void TakeFinding(const Finding& finding, const Graph& graph, AttemptResult& result) {
  result.cause = finding.cause;
  result.owner = finding.owner;
  result.rerun = finding.rerun;
  result.confidence = finding.confidence;
  result.part = finding.part;
  result.quote = finding.quote;
  if (!finding.evidence.empty()) result.source = finding.evidence.front().source;
  const std::optional<PartIndex> part = graph.Find(finding.part);
  if (part && graph[*part].kind == PartKind::kJob) result.part_is = AttemptResult::PartIs::kTheJob;
  if (const std::optional<PartIndex> host = part ? graph.HostOf(*part) : std::nullopt)
    result.host = graph[*host].name;
}

}  // namespace

AttemptResult ResultOfDiagnosis(const Diagnosis& diagnosis, const Evidence& evidence, Covers covers) {
  const auto& [verdict, symptom] = diagnosis;
  AttemptResult result{.troubled = verdict.outcome == Outcome::kFault || !verdict.symptoms.empty(),
                       .died = symptom.stop.has_value(),
                       .lost = {.hang = TimeHung(symptom, evidence),
                                .slowdown = TimeSlowed(symptom),
                                .start_up = covers == Covers::kWholeAttempt ? TimeToStart(evidence) : 0s,
                                .since_checkpoint = TimeSinceCheckpoint(symptom, evidence)}};
  if (const std::size_t gpus = evidence.job ? std::max(evidence.job->size, evidence.job->gpus.size()) : 0;
      gpus > 0)
    result.gpus = static_cast<int>(gpus);
  if (verdict.outcome == Outcome::kFault) {
    TakeFinding(verdict.findings.front(), evidence.graph, result);
    return result;
  }
  const auto error = std::ranges::find_if(
      evidence.failures, [](const ProcessFailure& one) { return one.IsError() && !one.is_state; });
  if (result.died && error != evidence.failures.end()) {
    result.quote = error->text;
    result.source = Cite(evidence, error->origin);
  }
  return result;
}

std::shared_ptr<const AttemptResult> StateResults::Of(std::string_view state, std::size_t hosts) {
  std::shared_ptr<const AttemptResult>& known = known_[std::pair(std::string(state), hosts == 1)];
  if (known) return known;
  Observations record{
      .report = {.path = "accounting", .formats = {"accounting"}, .status = SourceStatus::kRead},
      .refs = {{.kind = RefKind::kJob, .name = "1"}, {.device = "first"}},
      .jobs = {{{.id = "1", .state = std::string(state), .allocations = {{RefIndex{1}}}}}}};
  if (hosts != 1) {
    record.refs.push_back({.device = "second"});
    record.jobs.front().detail.allocations.push_back({RefIndex{2}});
  }
  record.ref_lines.resize(record.refs.size());
  const Evidence evidence = ResolveSources({record}, {}).value_or(Evidence{});
  AttemptResult result = ResultOfDiagnosis(DiagnoseInFull(evidence), evidence, Covers::kItsEnd);
  if (!result.cause.empty())
    result.part_is =
        result.host.empty() ? AttemptResult::PartIs::kTheJob : AttemptResult::PartIs::kTheOnlyHost;
  for (std::string* const text : {&result.part, &result.host, &result.quote, &result.source}) text->clear();
  return known = std::make_shared<const AttemptResult>(std::move(result));
}

}  // namespace walkdown::inline history
