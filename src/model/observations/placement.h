#pragma once

// Joins what the collectors know: process to GPU, GPU to NIC, NIC to switch port.
#include <vector>

#include "model/observations/node_facts.h"

namespace walkdown::inline model {

// The pointers borrow from the facts.
struct PlacedRank {
  const LocalProcess* process = nullptr;
  const LocalGpu* gpu = nullptr;
  std::vector<const PartRef*> nics;  // Several when nothing tells them apart.
  Basis nic_basis = Basis::kInferred;
};

// One process for each rank: the one on a GPU, or else the ancestor of the others.
std::vector<PlacedRank> PlaceRanks(const NodeFacts& node);

// Each context that has work on the GPU, once.
std::vector<JobContext> TenantsOf(const NodeFacts& node, const LocalGpu& gpu);

// The fields on which all agree.
JobContext Shared(const std::vector<JobContext>& contexts);

// On PCIe: 0 under one switch, and larger further away. Empty when either place is unknown.
std::optional<int> Distance(const NodeFacts& node, const PartRef& gpu, const PartRef& nic);

// The NICs that could carry a job: the RDMA ports, or else the interfaces.
std::vector<const PartRef*> JobNics(const NodeFacts& node);

const LocalCable* CableAt(const NodeFacts& node, const std::string& netdev);

}  // namespace walkdown::inline model
