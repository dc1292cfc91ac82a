#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/evidence/evidence.h"

namespace walkdown::inline diagnose {

// The shortest ways through the cables of one moment. Which of them a flow takes is the switch's secret.
class Routes {
 public:
  Routes(const Graph& graph, std::optional<Time> at) : graph_(graph), at_(at) {}

  // The ports of a switch that lie on a shortest way to the NIC.
  std::vector<PartIndex> NextHops(PartIndex device, PartIndex nic);
  // The switch at the far end of a NIC or port.
  std::optional<PartIndex> SwitchBehind(PartIndex end) const;

 private:
  const std::map<PartIndex, int>& DistancesTo(PartIndex leaf);

  const Graph& graph_;
  std::optional<Time> at_;
  std::map<PartIndex, std::map<PartIndex, int>> distances_;
};

// Whether the flow was sampled within a few minutes of that time.
inline bool SeenAround(const Flow& flow, std::optional<Time> at) {
  return !at || flow.seen.Widened(2min).Contains(*at);
}

}  // namespace walkdown::inline diagnose
