// What a node has, in the terms of a spec.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "model/evidence/evidence.h"

namespace walkdown::inline diagnose {

using NodeProfile = std::map<std::pair<SpecKey, std::string>, CitedSpecEntry>;

// Each part's best speed in each test.
using BestSpeeds = std::map<std::tuple<PartIndex, NodeTest, std::string>, const Speed*>;
BestSpeeds BestSpeedsOf(const Evidence& evidence);
// The name of its entry under `speeds`: "host-to-gpu", "rdma-loopback mlx5_0".
std::string SpecNameOf(const Graph& graph, const Speed& speed);

// For each host. A speed is that of its slowest part.
std::map<PartIndex, NodeProfile> ProfilesOfNodes(const Evidence& evidence);

// Empty when there is none, or it is for another model of GPU.
NodeProfile SpecFor(const Evidence& evidence, const NodeProfile& node);
// Hosts with one key are built alike.
std::pair<std::string, double> BuildOf(const NodeProfile& node);

}  // namespace walkdown::inline diagnose
