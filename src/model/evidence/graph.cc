#include "model/evidence/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace walkdown::inline model {
namespace {

std::vector<Edge> Select(const std::vector<Edge>& edges, EdgeKind kind, std::optional<Time> at) {
  std::vector<Edge> selected;
  for (const Edge& edge : edges) {
    if (edge.kind == kind && edge.valid.Contains(at.value_or(Interval{}.to))) selected.push_back(edge);
  }
  return selected;
}

}  // namespace

std::string_view ToString(PartKind kind) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"job", "rank", "host", "gpu", "nvlink", "nvswitch", "nvdomain", "nic",
                                       "port", "switch", "link", "disk", "mount"});
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string Part::Id() const { return fmt::format("{}/{}", ToString(kind), name); }

PartIndex Graph::Add(Part part) {
  const auto [entry, added] = by_id_.try_emplace(part.Id(), static_cast<PartIndex>(nodes_.size()));
  const PartIndex index = entry->second;
  if (!added) return index;
  for (const std::string& alias : part.aliases) by_alias_.insert_or_assign(alias, index);
  by_kind_[part.kind].push_back(index);
  const std::optional<PartIndex> parent = std::exchange(part.parent, std::nullopt);
  nodes_.push_back({.part = std::move(part)});
  if (parent) SetParent(index, *parent);
  return index;
}

void Graph::SetParent(PartIndex part, PartIndex parent) {
  if (Edit(part).parent) return;
  Edit(part).parent = parent;
  nodes_[static_cast<std::size_t>(parent)].children.push_back(part);
}

void Graph::Connect(const Edge& edge) {
  std::vector<Edge>& outgoing = nodes_[static_cast<std::size_t>(edge.from)].outgoing;
  if (std::ranges::any_of(outgoing, [&](const Edge& known) {
        return known.kind == edge.kind && known.to == edge.to && known.valid == edge.valid;
      })) {
    return;
  }
  outgoing.push_back(edge);
  nodes_[static_cast<std::size_t>(edge.to)].incoming.push_back(edge);
}

std::optional<PartIndex> Graph::Find(const std::string& id) const {
  if (const auto found = by_id_.find(id); found != by_id_.end()) return found->second;
  if (const auto found = by_alias_.find(id); found != by_alias_.end()) return found->second;
  return std::nullopt;
}

const std::vector<PartIndex>& Graph::OfKind(PartKind kind) const {
  static const std::vector<PartIndex> kNone;
  const auto found = by_kind_.find(kind);
  return found == by_kind_.end() ? kNone : found->second;
}

std::vector<PartIndex> Graph::Children(PartIndex parent, PartKind kind) const {
  std::vector<PartIndex> children = NodeAt(parent).children;
  std::erase_if(children, [&](PartIndex child) { return (*this)[child].kind != kind; });
  return children;
}

std::vector<Edge> Graph::From(PartIndex part, EdgeKind kind, std::optional<Time> at) const {
  return Select(NodeAt(part).outgoing, kind, at);
}

std::vector<Edge> Graph::To(PartIndex part, EdgeKind kind, std::optional<Time> at) const {
  return Select(NodeAt(part).incoming, kind, at);
}

std::optional<PartIndex> Graph::DeviceOf(PartIndex part) const {
  if ((*this)[part].kind == PartKind::kLink) {
    const std::vector<PartIndex> ends = Ends(part);
    const auto nic =
        std::ranges::find(ends, PartKind::kNic, [&](PartIndex end) { return (*this)[end].kind; });
    if (nic == ends.end()) return std::nullopt;
    part = *nic;
  }
  while (const std::optional<PartIndex> parent = (*this)[part].parent) part = *parent;
  const PartKind kind = (*this)[part].kind;
  return kind == PartKind::kHost || kind == PartKind::kSwitch ? std::optional(part) : std::nullopt;
}

std::optional<PartIndex> Graph::HostOf(PartIndex part) const {
  const std::optional<PartIndex> device = DeviceOf(part);
  return device && (*this)[*device].kind == PartKind::kHost ? device : std::nullopt;
}

std::optional<Edge> Graph::CableAt(PartIndex end, std::optional<Time> at) const {
  if (const std::vector<Edge> found = From(end, EdgeKind::kCabled, at); !found.empty()) return found.front();
  for (const Edge& planned : From(end, EdgeKind::kPlanned, at)) {
    // The plan is known to be wrong where its other end was found plugged in elsewhere.
    const auto unseen = [&](PartIndex other) { return From(other, EdgeKind::kCabled, at).empty(); };
    if (std::ranges::all_of(Ends(planned.to), unseen)) return planned;
  }
  return std::nullopt;
}

std::optional<PartIndex> Graph::FarEnd(PartIndex end, std::optional<Time> at) const {
  if (const std::optional<Edge> cable = CableAt(end, at)) {
    for (const PartIndex other : Ends(cable->to)) {
      if (other != end) return other;
    }
  }
  return std::nullopt;
}

std::vector<PartIndex> Graph::Ends(PartIndex link) const {
  if ((*this)[link].kind != PartKind::kLink) return {link};
  std::vector<PartIndex> ends;
  for (const Edge& edge : NodeAt(link).incoming) {
    if (std::ranges::find(ends, edge.from) == ends.end()) ends.push_back(edge.from);
  }
  std::ranges::stable_sort(ends, {}, [&](PartIndex end) { return (*this)[end].kind; });
  return ends;
}

Result<PartIndex> FindPart(const Graph& graph, const std::string& typed, const std::string& flag) {
  const std::string end = fmt::format("{}/{}", Before(typed, ":"), After(typed, ":"));
  for (const std::string& id :
       {typed, "host/" + typed, "switch/" + typed, "gpu/" + typed, "port/" + typed, "port/" + end,
        "nic/" + end,
        fmt::format("host/{}", Before(typed.starts_with("host/") ? typed.substr(5) : typed, "."))}) {
    if (const std::optional<PartIndex> part = graph.Find(id)) return *part;
  }
  std::vector<std::string> ids;
  for (std::size_t i = 0; i < graph.size(); ++i) {
    const Part& part = graph[static_cast<PartIndex>(i)];
    if (std::ranges::count(part.ip_addresses, typed) > 0) return static_cast<PartIndex>(i);
    const std::string spoken = typed.contains(':') ? Spoken(graph, static_cast<PartIndex>(i)) : part.name;
    ids.push_back(typed.contains('/') ? part.Id() : spoken);
  }
  const std::optional<std::string> meant = ClosestMatch(typed, ids);
  return Failure(ErrorKind::kUsage,
                 fmt::format("no source names {}; {}", Excerpt(typed),
                             meant ? fmt::format("did you mean {}?", *meant) : "`inspect` lists the parts"),
                 flag);
}

std::string Spoken(const Graph& graph, PartIndex index) {
  const Part& part = graph[index];
  const std::string parent = part.parent ? graph[*part.parent].name : "an unknown host";
  switch (part.kind) {
    case PartKind::kJob: return part.name == "unknown" ? "the job" : "job " + part.name;
    case PartKind::kRank: return fmt::format("rank {}{}", part.label, part.parent ? " on " + parent : "");
    case PartKind::kHost: return "host " + part.name;
    case PartKind::kGpu: return fmt::format("GPU {} of {}", part.label, parent);
    case PartKind::kNvlink:
      return fmt::format("NVLink {} of {}", part.label, Spoken(graph, part.parent.value_or(index)));
    case PartKind::kNvswitch: return fmt::format("NVSwitch {} of {}", part.label, parent);
    case PartKind::kNvdomain: return "NVLink domain " + part.name;
    case PartKind::kNic:
    case PartKind::kPort: return fmt::format("{}:{}", parent, part.label);
    case PartKind::kSwitch: return "switch " + part.name;
    case PartKind::kLink:
      return fmt::format("the link {} - {}", Before(part.name, "~"), After(part.name, "~"));
    case PartKind::kDisk: return fmt::format("disk {} of {}", part.label, parent);
    case PartKind::kMount: return "the file system " + part.name;
  }
  return part.Id();
}

}  // namespace walkdown::inline model
