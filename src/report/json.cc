#include "report/json.h"

#include "report/json_values.h"

/// @formats The JSON of `inspect`
/// Its schema is `walkdown.inspect/1`.
///
/// - `sources[]` has `path`, `formats`, `status` (`read`, `partial`, `unrecognised` or `refused`), and
///   `problems[]` with `line` and `message`. `line` is null for a problem of the whole file.
/// - `parts[]` has `id`, and where known `host` or `switch`, `pci`, `pid`, `model`, `netdev`, `addresses`,
///   `aliases` and `properties`.
/// - `events[]` has `kind`, `code`, `speaker` (`host`, or `job` when a job's output holds it), `part`,
///   `time`, `text` and `source`. Repeats of an Xid within a minute are one event.
/// - `messages[]` is what the job's log says, with `class`, `cause`, `speaker`, `part`, `time`, `text` and
///   `source`. What a process repeats is listed once.
/// - `counts` has `series`, `samples`, `steps`, `collectives`, `flow_samples`, `counter_samples`,
///   `drop_samples` and `flow_records`.

namespace walkdown::inline report {
namespace {

Json TextOrNull(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json AttemptJson(const AttemptNote& attempt) {
  return {{"attempt", attempt.number},
          {"cause", TextOrNull(attempt.cause.name())},
          {"quote", TextOrNull(attempt.quote)},
          {"source", TextOrNull(attempt.source)},
          {"span", WindowJson(attempt.span)}};
}

Json ErrorJson(const ErrorNote& error) {
  constexpr auto kRoles = std::to_array<std::string_view>({"origin", "other", "echo", "clean_up"});
  return {{"role", kRoles.at(static_cast<std::size_t>(error.role))},
          {"text", error.text},
          {"part", error.part},
          {"time", TimeJson(error.time)},
          {"source", error.source},
          {"count", error.count}};
}

Json GroundJson(const Ground& ground) {
  return {{"aspect", ToString(ground.aspect)}, {"holds", ground.holds}, {"text", ground.text}};
}

Json PaceJson(const PaceAccount& pace) {
  return {{"slowdown", pace.slowdown},
          {"unexplained", pace.unexplained},
          {"smallest_detectable", OrNull(pace.smallest_detectable)}};
}

Json FindingJson(const Finding& finding) {
  return {{"role", ToString(finding.role)},
          {"why", finding.why},
          {"grounds", ArrayOf(finding.grounds, GroundJson)},
          {"accounts_for", OrNull(finding.accounts_for)},
          {"cause", finding.cause.name()},
          {"part", finding.part},
          {"headline", finding.headline},
          {"quote", TextOrNull(finding.quote)},
          {"suspect_end", OrNull(finding.suspect_end)},
          {"owner", ToString(finding.owner)},
          {"confidence", ToString(finding.confidence)},
          {"onset", TimeJson(finding.onset)},
          {"ended", TimeJson(finding.ended)},
          {"chain", ArrayOf(finding.chain, HopJson)},
          {"evidence", ArrayOf(finding.evidence, CitationJson)},
          {"victims", ArrayOf(finding.victims, HostId)},
          {"rerun", ToString(finding.rerun)},
          {"confirm", finding.confirm},
          {"action", finding.action}};
}

}  // namespace

Json VerdictValue(const Verdict& verdict) {
  const auto notes = [](const std::vector<CauseNote>& list, const char* key) {
    return ArrayOf(
        list, [&](const CauseNote& note) { return Json{{"cause", note.cause.name()}, {key, note.text}}; });
  };
  const auto change_json = [](const Change& change) {
    return Json{{"kind", change.kind},
                {"what", change.what},
                {"before", change.before},
                {"after", change.after},
                {"source", change.source}};
  };
  return {{"schema", "walkdown.verdict/1"},
          {"verdict", ToString(verdict.outcome)},
          {"job", OrNull(verdict.job)},
          {"window", WindowJson(verdict.window)},
          {"summary", verdict.summary},
          {"next_step", verdict.next_step ? Json{{"missing", verdict.next_step->missing},
                                                 {"command", verdict.next_step->command}}
                                          : Json()},
          {"errors", ArrayOf(verdict.errors, ErrorJson)},
          {"attempt", verdict.attempt},
          {"attempt_span", WindowJson(verdict.attempt_span)},
          {"other_attempts", ArrayOf(verdict.other_attempts, AttemptJson)},
          {"symptoms", ArrayOf(verdict.symptoms, CitationJson)},
          {"pace", verdict.pace ? PaceJson(*verdict.pace) : Json()},
          {"findings", ArrayOf(verdict.findings, FindingJson)},
          {"drain", verdict.drain},
          {"blind", ArrayOf(verdict.blind, HostId)},
          {"ruled_out", notes(verdict.ruled_out, "why")},
          {"not_checked", notes(verdict.not_checked, "needs")},
          {"changes", verdict.changes ? ArrayOf(*verdict.changes, change_json) : Json()},
          {"notes", verdict.notes},
          {"rules",
           ArrayOf(verdict.rules,
                   [](const RuleNote& rule) { return Json{{"name", rule.name}, {"where", rule.where}}; })},
          {"unread", ArrayOf(verdict.unread, SourceJson)},
          {"tests", ArrayOf(verdict.tests, [](const TestNote& test) {
             return Json{
                 {"name", test.name}, {"status", test.status}, {"hosts", test.hosts}, {"text", test.text}};
           })}};
}

std::string VerdictJson(const Verdict& verdict) { return Dump(VerdictValue(verdict)); }

std::string InventoryJson(const Evidence& evidence) {
  const Graph& graph = evidence.graph;
  Json parts = Json::array();
  for (std::size_t i = 0; i < graph.size(); ++i) parts.push_back(PartJson(graph, static_cast<PartIndex>(i)));
  const auto event_json = [&](const Event& event) {
    return Json{{"kind", ToString(event.kind)},
                {"code", OrNull(event.code)},
                {"speaker", ToString(event.voice.speaker)},
                {"part", graph[event.part].Id()},
                {"time", TimeJson(event.time)},
                {"text", event.text},
                {"source", Cite(evidence, event.origin)}};
  };
  const auto message_json = [&](const ProcessFailure& message) {
    return Json{{"class", ToString(message.kind)},         {"cause", TextOrNull(message.cause.name())},
                {"speaker", ToString(message.speaker)},    {"part", graph[message.part].Id()},
                {"time", TimeJson(message.time)},          {"text", message.text},
                {"source", Cite(evidence, message.origin)}};
  };
  const Counts& counts = evidence.counts;
  return Dump({{"schema", "walkdown.inspect/1"},
               {"sources", ArrayOf(evidence.sources, SourceJson)},
               {"parts", parts},
               {"events", ArrayOf(evidence.events, event_json)},
               {"messages", ArrayOf(evidence.failures, message_json)},
               {"counts",
                {{"series", counts.series},
                 {"samples", counts.samples},
                 {"steps", counts.steps},
                 {"collectives", counts.collectives},
                 {"flow_samples", counts.flow_samples},
                 {"counter_samples", counts.counter_samples},
                 {"drop_samples", counts.drop_samples},
                 {"flow_records", counts.flow_records}}},
               {"notes", evidence.notes}});
}

std::string CollectedJson(const std::string& path, const std::vector<Probe>& probes) {
  const auto probe_json = [](const Probe& probe) {
    return Json{{"command", probe.command}, {"status", ToString(probe.status)}, {"detail", probe.detail}};
  };
  return Dump({{"schema", "walkdown.collected/1"}, {"path", path}, {"probes", ArrayOf(probes, probe_json)}});
}

std::string InjectedJson(const std::vector<Injected>& faults) {
  const auto fault_json = [](const Injected& fault) {
    return Json{{"role", ToString(fault.harms_job ? Role::kRootCause : Role::kWarning)},
                {"cause", fault.cause.name()},
                {"part", fault.part},
                {"onset", TimeJson(fault.onset)}};
  };
  return Dump({{"schema", "walkdown.sim/1"}, {"injected", ArrayOf(faults, fault_json)}});
}

}  // namespace walkdown::inline report
