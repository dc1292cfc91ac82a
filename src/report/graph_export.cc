#include "report/graph_export.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "report/json_values.h"

namespace walkdown::inline report {
namespace {

// DOT and Prometheus's text format escape alike.
std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : Printable(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + "\"";
}

std::string DeviceName(const Graph& graph, PartIndex part) {
  return graph[graph[part].parent.value_or(part)].name;
}

// LLDP and exporters know a NIC by its interface.
std::string InterfaceName(const Part& end) { return end.netdev.empty() ? end.label : end.netdev; }

std::vector<std::pair<std::vector<PartIndex>, Basis>> Cables(const Graph& graph, std::optional<Time> at) {
  std::vector<std::pair<std::vector<PartIndex>, Basis>> cables;
  for (const PartIndex link : graph.OfKind(PartKind::kLink)) {
    const std::optional<Edge> cable = graph.CableAt(graph.Ends(link).front(), at);
    if (cable && cable->to == link) cables.emplace_back(graph.Ends(link), cable->basis);
  }
  return cables;
}

using LabelList = std::vector<std::pair<std::string_view, std::string>>;

std::string InfoSample(std::string_view name, const LabelList& labels) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : labels) {
    if (!value.empty()) pairs.push_back(fmt::format("{}={}", key, Quoted(value)));
  }
  return fmt::format("{}{{{}}} 1\n", name, Join(pairs, ","));
}

bool JobRuns(const Evidence& evidence, std::optional<Time> at) {
  return evidence.job && (!at || evidence.job->Lifetime().Contains(*at));
}

std::string GpuSamples(const Evidence& evidence, PartIndex gpu, std::optional<Time> at) {
  const Graph& graph = evidence.graph;
  const Part& part = graph[gpu];
  LabelList labels{{"host", DeviceName(graph, gpu)},
                   {"gpu", part.number ? std::to_string(*part.number) : ""},
                   {"UUID", part.name.contains('/') ? "" : part.name},
                   {"pci", part.pci ? ToString(*part.pci) : ""}};
  if (const std::vector<Edge> ranks = graph.To(gpu, EdgeKind::kRunsOn);
      !ranks.empty() && JobRuns(evidence, at))
    labels.insert(labels.end(), {{"hpc_job", graph[evidence.job.value().part].name},
                                 {"rank", graph[ranks.front().from].label}});
  const std::vector<Edge> nics = graph.From(gpu, EdgeKind::kSendsVia);
  std::string samples = nics.empty() ? InfoSample("walkdown_gpu_path_info", labels) : "";
  for (const Edge& sends : nics) {
    LabelList path = labels;
    path.insert(path.end(), {{"nic", graph[sends.to].label},
                             {"netdev", graph[sends.to].netdev},
                             {"basis", std::string(ToString(sends.basis))}});
    if (const std::optional<PartIndex> port = graph.FarEnd(sends.to, at))
      path.insert(path.end(), {{"switch", DeviceName(graph, *port)}, {"interface", graph[*port].label}});
    samples += InfoSample("walkdown_gpu_path_info", path);
  }
  return samples;
}

}  // namespace

std::string GraphDot(const Evidence& evidence, std::optional<Time> at) {
  const Graph& graph = evidence.graph;
  std::string dot = "graph fabric {\n";
  for (const PartIndex device : graph.OfKind(PartKind::kSwitch))
    dot += fmt::format("  {} [shape=box];\n", Quoted(graph[device].name));
  for (const auto& [ends, basis] : Cables(graph, at)) {
    const auto end = [&](PartIndex one) {
      return Quoted(DeviceName(graph, one)) + ":" + Quoted(InterfaceName(graph[one]));
    };
    dot += fmt::format("  {} -- {}{};\n", end(ends.back()), end(ends.front()),
                       basis == Basis::kObserved ? "" : " [style=dashed]");
  }
  return dot + "}\n";
}

std::string GraphJson(const Evidence& evidence, std::optional<Time> at) {
  constexpr auto kKinds =
      std::to_array<std::string_view>({"runs_on", "sends_via", "cabled", "planned", "in_domain", "under"});
  static_assert(kKinds.size() == static_cast<std::size_t>(EdgeKind::kUnder) + 1);
  const Graph& graph = evidence.graph;
  Json parts = Json::array();
  Json edges = Json::array();
  for (std::size_t i = 0; i < graph.size(); ++i) {
    const auto part = static_cast<PartIndex>(i);
    parts.push_back(PartJson(graph, part));
    for (std::size_t kind = JobRuns(evidence, at) ? 0 : 1; kind < kKinds.size(); ++kind) {
      for (const Edge& edge : graph.From(part, static_cast<EdgeKind>(kind), at)) {
        edges.push_back({{"kind", kKinds.at(kind)},
                         {"from", graph[edge.from].Id()},
                         {"to", graph[edge.to].Id()},
                         {"basis", ToString(edge.basis)},
                         {"source", Cite(evidence, edge.origin)}});
      }
    }
  }
  return Dump({{"schema", "walkdown.graph/1"}, {"at", TimeJson(at)}, {"parts", parts}, {"edges", edges}});
}

std::string GraphSeries(const Evidence& evidence, std::optional<Time> at) {
  const Graph& graph = evidence.graph;
  std::string text =
      "# HELP walkdown_gpu_path_info A GPU with its rank, NIC and switch port.\n# TYPE "
      "walkdown_gpu_path_info gauge\n";
  for (const PartIndex gpu : graph.OfKind(PartKind::kGpu)) text += GpuSamples(evidence, gpu, at);
  text += "# HELP walkdown_link_info A cable, once from each end.\n# TYPE walkdown_link_info gauge\n";
  for (const auto& [ends, basis] : Cables(graph, at)) {
    for (const auto& [near, far] :
         {std::pair(ends.front(), ends.back()), std::pair(ends.back(), ends.front())}) {
      text += InfoSample("walkdown_link_info", {{"host", DeviceName(graph, near)},
                                                {"interface", InterfaceName(graph[near])},
                                                {"peer_host", DeviceName(graph, far)},
                                                {"peer_interface", InterfaceName(graph[far])},
                                                {"basis", std::string(ToString(basis))}});
    }
  }
  return text;
}

}  // namespace walkdown::inline report
