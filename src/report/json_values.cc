#include "report/json_values.h"

namespace walkdown::inline report {

std::string Dump(const Json& document) {
  return document.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json TimeJson(const std::optional<Time>& time) { return time ? Json(Rfc3339(*time)) : Json(); }

Json WindowJson(const std::optional<Interval>& window) {
  return {{"from", window ? TimeJson(window->from) : Json()}, {"to", window ? TimeJson(window->to) : Json()}};
}

Json HostId(const std::string& name) { return "host/" + name; }

Json HopJson(const Hop& hop) { return {{"part", hop.part}, {"basis", ToString(hop.basis)}}; }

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
  for (const auto& [name, property] : part.properties) json["properties"][name] = property.value;
  return json;
}

}  // namespace walkdown::inline report
