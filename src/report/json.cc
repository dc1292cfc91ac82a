#include "report/json.h"

#include <nlohmann/json.hpp>

namespace walkdown {
namespace {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& document) {
  return document.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json TimeJson(const std::optional<Time>& time) { return time ? Json(Rfc3339(*time)) : Json(); }

template <typename Range, typename Convert>
Json ArrayOf(const Range& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json HostId(const std::string& name) { return "host/" + name; }

Json CitationJson(const Citation& citation) {
  return {{"text", citation.text}, {"source", citation.source}, {"layer", ToString(citation.layer)}};
}

Json SourceJson(const SourceReport& source) {
  const auto problem = [](const Problem& found) {
    return Json{{"line", found.line == 0 ? Json() : Json(found.line)}, {"message", found.message}};
  };
  return {{"path", source.path},
          {"formats", source.formats},
          {"status", ToString(source.status)},
          {"problems", ArrayOf(source.problems, problem)}};
}

Json FindingJson(const Finding& finding) {
  const CauseInfo& info = Describe(finding.cause);
  return {{"role", ToString(finding.role)},
          {"cause", info.name},
          {"part", finding.part},
          {"headline", finding.headline},
          {"suspect_end", OrNull(finding.suspect_end)},
          {"owner", info.owner},
          {"confidence", ToString(finding.confidence)},
          {"onset", TimeJson(finding.onset)},
          {"chain",
           ArrayOf(finding.chain,
                   [](const Hop& hop) { return Json{{"part", hop.part}, {"basis", ToString(hop.basis)}}; })},
          {"evidence", ArrayOf(finding.evidence, CitationJson)},
          {"victims", ArrayOf(finding.victims, HostId)},
          {"confirm", info.confirm},
          {"action", info.action}};
}

Json PartJson(const Graph& graph, PartIndex index) {
  const Part& part = graph[index];
  Json json{{"id", part.Id()}};
  if (const std::optional<PartIndex> device =
          part.kind == PartKind::kLink ? std::nullopt : graph.DeviceOf(index)) {
    json[std::string(ToString(graph[*device].kind))] = graph[*device].name;
  }
  if (part.pci) json["pci"] = ToString(*part.pci);
  if (part.pid) json["pid"] = *part.pid;
  if (!part.model.empty()) json["model"] = part.model;
  if (!part.netdev.empty()) json["netdev"] = part.netdev;
  if (!part.ip_addresses.empty()) json["addresses"] = part.ip_addresses;
  if (!part.aliases.empty()) json["aliases"] = part.aliases;
  return json;
}

}  // namespace

std::string VerdictJson(const Verdict& verdict) {
  const auto notes = [](const std::vector<CauseNote>& list, const char* key) {
    return ArrayOf(list, [&](const CauseNote& note) {
      return Json{{"cause", Describe(note.cause).name}, {key, note.text}};
    });
  };
  const Json window{{"from", verdict.window ? TimeJson(verdict.window->from) : Json()},
                    {"to", verdict.window ? TimeJson(verdict.window->to) : Json()}};
  return Dump({{"schema", "walkdown.verdict/1"},
               {"verdict", ToString(verdict.outcome)},
               {"job", OrNull(verdict.job)},
               {"window", window},
               {"summary", verdict.summary},
               {"symptoms", ArrayOf(verdict.symptoms, CitationJson)},
               {"findings", ArrayOf(verdict.findings, FindingJson)},
               {"drain", verdict.drain},
               {"blind", ArrayOf(verdict.blind, HostId)},
               {"ruled_out", notes(verdict.ruled_out, "why")},
               {"not_checked", notes(verdict.not_checked, "needs")},
               {"notes", verdict.notes},
               {"unread", ArrayOf(verdict.unread, SourceJson)}});
}

std::string InventoryJson(const Evidence& evidence) {
  const Graph& graph = evidence.graph;
  Json parts = Json::array();
  for (std::size_t i = 0; i < graph.size(); ++i) parts.push_back(PartJson(graph, static_cast<PartIndex>(i)));
  const auto event_json = [&](const Event& event) {
    return Json{{"kind", ToString(event.kind)},
                {"code", OrNull(event.code)},
                {"part", graph[event.part].Id()},
                {"time", TimeJson(event.time)},
                {"text", event.text},
                {"source", Cite(evidence, event.origin)}};
  };
  const Counts& counts = evidence.counts;
  return Dump({{"schema", "walkdown.inspect/1"},
               {"sources", ArrayOf(evidence.sources, SourceJson)},
               {"parts", parts},
               {"events", ArrayOf(evidence.events, event_json)},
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

std::string InjectedJson(const std::vector<Injected>& faults) {
  const auto fault_json = [](const Injected& fault) {
    return Json{{"role", ToString(fault.harms_job ? Role::kRootCause : Role::kWarning)},
                {"cause", Describe(fault.cause).name},
                {"part", fault.part},
                {"onset", TimeJson(fault.onset)}};
  };
  return Dump({{"schema", "walkdown.sim/1"}, {"injected", ArrayOf(faults, fault_json)}});
}

}  // namespace walkdown
