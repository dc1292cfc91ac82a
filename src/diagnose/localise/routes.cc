#include "diagnose/localise/routes.h"

#include <deque>

namespace walkdown::inline diagnose {

std::optional<PartIndex> Routes::SwitchBehind(PartIndex end) const {
  const std::optional<PartIndex> far = graph_.FarEnd(end, at_);
  return far && graph_[*far].kind == PartKind::kPort ? graph_[*far].parent : std::nullopt;
}

const std::map<PartIndex, int>& Routes::DistancesTo(PartIndex leaf) {
  std::map<PartIndex, int>& distances = distances_[leaf];
  if (!distances.try_emplace(leaf, 0).second) return distances;
  for (std::deque<PartIndex> queue{leaf}; !queue.empty(); queue.pop_front()) {
    for (const PartIndex port : graph_.Children(queue.front(), PartKind::kPort)) {
      const std::optional<PartIndex> next = SwitchBehind(port);
      if (next && distances.try_emplace(*next, distances[queue.front()] + 1).second) queue.push_back(*next);
    }
  }
  return distances;
}

std::vector<PartIndex> Routes::NextHops(PartIndex device, PartIndex nic) {
  const std::optional<PartIndex> leaf = SwitchBehind(nic);
  if (!leaf) return {};
  if (*leaf == device) return {graph_.FarEnd(nic, at_).value_or(nic)};
  const std::map<PartIndex, int>& distances = DistancesTo(*leaf);
  const auto own = distances.find(device);
  std::vector<PartIndex> ports = graph_.Children(device, PartKind::kPort);
  std::erase_if(ports, [&](PartIndex port) {
    const auto next = distances.find(SwitchBehind(port).value_or(device));
    return own == distances.end() || next == distances.end() || next->second != own->second - 1;
  });
  return ports;
}

}  // namespace walkdown::inline diagnose
