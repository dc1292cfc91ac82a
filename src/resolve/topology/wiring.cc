#include "resolve/topology/wiring.h"

#include <fmt/format.h>

#include <algorithm>

namespace walkdown::inline resolve {
namespace {

struct CableSighting {
  std::array<PartIndex, 2> ends;
  PartIndex link;
  std::optional<Time> time;
  Origin origin;
};

PartIndex AddLink(const std::array<PartIndex, 2>& ends, Origin origin, Graph& graph) {
  const auto name = [&](PartIndex end) { return Spoken(graph, end); };
  const std::string first = name(ends[0]);
  const std::string second = name(ends[1]);
  Part link{.kind = PartKind::kLink,
            .name = fmt::format("{}~{}", std::min(first, second), std::max(first, second)),
            .origin = origin};
  return graph.Add(std::move(link));
}

// A cable is valid from when it replaced another in one of its ports until it is replaced itself. The
// change happened between two sightings, and is dated at the later one.
void ConnectFoundCables(std::vector<CableSighting> sightings, Graph& graph) {
  std::ranges::stable_sort(sightings, {}, &CableSighting::time);
  std::vector<std::pair<CableSighting, Interval>> cables;
  std::map<PartIndex, std::size_t> plugged;
  for (const CableSighting& sighting : sightings) {
    std::vector<std::size_t> replaced;
    for (const PartIndex end : sighting.ends) {
      if (const auto found = plugged.find(end); found != plugged.end()) replaced.push_back(found->second);
    }
    if (!replaced.empty() && cables[replaced.front()].first.link == sighting.link) continue;
    Interval valid;
    for (const std::size_t old : sighting.time ? replaced : std::vector<std::size_t>()) {
      valid.from = sighting.time.value_or(valid.from);
      cables[old].second.to = valid.from - Duration(1);
      for (const PartIndex end : cables[old].first.ends) plugged.erase(end);
    }
    for (const PartIndex end : sighting.ends) plugged.insert_or_assign(end, cables.size());
    cables.emplace_back(sighting, valid);
  }
  for (const auto& [cable, valid] : cables) {
    for (const PartIndex end : cable.ends) {
      graph.Connect(
          {.kind = EdgeKind::kCabled, .from = end, .to = cable.link, .valid = valid, .origin = cable.origin});
    }
  }
}

void ConnectChannels(const Source& source, const PartTable& parts, Evidence& evidence) {
  Graph& graph = evidence.graph;
  for (const auto& [channel, subject, stamp, line] : source.said.channels) {
    const std::optional<PartIndex> rank = parts.Get(source, subject);
    const std::optional<PartIndex> host = rank ? graph.HostOf(*rank) : std::nullopt;
    if (!rank || !host) continue;
    evidence.transports.push_back({.host = *host,
                                   .network = channel.network,
                                   .gpu_direct = channel.gpu_direct,
                                   .origin = source.At(line)});
    for (const Edge& runs_on : graph.From(*rank, EdgeKind::kRunsOn)) {
      for (const RefIndex ref : channel.nics) {
        if (const std::optional<PartIndex> nic = parts.Get(source, ref)) {
          graph.Connect({.kind = EdgeKind::kSendsVia,
                         .from = runs_on.to,
                         .to = *nic,
                         .valid = runs_on.valid,
                         .origin = source.At(line)});
        }
      }
    }
  }
}

// Where the job did not say which NIC a GPU uses, the nearest ones are the candidates. Ties stay ties.
void ConnectNearestNics(const Source& source, const PartTable& parts, Graph& graph) {
  std::map<RefIndex, int> nearest;
  for (const auto& affinity : source.said.affinities) {
    const std::optional<PartIndex> gpu = parts.Get(source, affinity.subject);
    if (!gpu || !graph.From(*gpu, EdgeKind::kSendsVia).empty()) continue;
    int& distance = nearest.try_emplace(affinity.subject, affinity.detail.distance).first->second;
    distance = std::min(distance, affinity.detail.distance);
  }
  for (const auto& [affinity, subject, stamp, line] : source.said.affinities) {
    const auto best = nearest.find(subject);
    const std::optional<PartIndex> gpu = parts.Get(source, subject);
    const std::optional<PartIndex> nic = parts.Get(source, affinity.nic);
    if (best == nearest.end() || best->second != affinity.distance || !gpu || !nic) continue;
    graph.Connect({.kind = EdgeKind::kSendsVia,
                   .from = *gpu,
                   .to = *nic,
                   .basis = Basis::kInferred,
                   .origin = source.At(line)});
  }
}

}  // namespace

void ConnectCables(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                   Graph& graph) {
  std::vector<CableSighting> found;
  for (const Source& source : sources) {
    for (const auto& [cable, subject, stamp, line] : source.said.cables) {
      const std::optional<PartIndex> near = parts.Get(source, subject);
      const std::optional<PartIndex> far = parts.Get(source, cable.far_end);
      if (!near || !far || *near == *far) continue;
      const std::array ends{*near, *far};
      const PartIndex link = AddLink(ends, source.At(line), graph);
      if (cable.basis == Basis::kObserved) {
        found.push_back({ends, link, clocks.Correct(stamp, graph.HostOf(*near)), source.At(line)});
        continue;
      }
      for (const PartIndex end : ends) {
        graph.Connect({.kind = EdgeKind::kPlanned,
                       .from = end,
                       .to = link,
                       .basis = cable.basis,
                       .origin = source.At(line)});
      }
    }
  }
  ConnectFoundCables(std::move(found), graph);
}

void ConnectNics(std::span<const Source> sources, const PartTable& parts, Evidence& evidence) {
  for (const Source& source : sources) {
    if (!source.of_another_job) ConnectChannels(source, parts, evidence);
  }
  for (const Source& source : sources) ConnectNearestNics(source, parts, evidence.graph);
}

}  // namespace walkdown::inline resolve
