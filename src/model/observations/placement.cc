#include "model/observations/placement.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace walkdown::inline model {
namespace {

bool RunsOn(const NodeFacts& node, const LocalProcess& process, const LocalGpu& gpu) {
  if (!gpu.users)
    return std::cmp_equal(process.local_ranks, node.gpus.size()) && gpu.ref.index == process.local_rank;
  const auto user = std::ranges::find(*gpu.users, process.pid, &GpuUser::pid);
  return user != gpu.users->end() && (user->mainly || process.context.rank.empty());
}

bool Names(const std::string& device, const LocalGpu& gpu) {
  // A GPU that is shared in time slices is granted as "GPU-5f8e…::2".
  const std::string uuid = Lower(Before(device, "::"));
  const auto is_named = [&](const std::string& name) { return !name.empty() && Lower(name) == uuid; };
  return is_named(gpu.ref.name) || std::ranges::any_of(gpu.instances, is_named) ||
         (gpu.ref.pci && gpu.ref.pci == ParsePciAddress(device));
}

const PciPlace* PlaceOf(const NodeFacts& node, const PartRef& part) {
  const auto found = std::ranges::find(node.places, part.pci, &PciPlace::address);
  return found == node.places.end() ? nullptr : &*found;
}

// NCCL opens queue pairs on its neighbours' NICs too, so of those the nearest is taken.
void ChooseNics(const NodeFacts& node, PlacedRank& rank) {
  for (const QueuePairOwner& owner : node.queue_pairs) {
    const PartRef* const nic = owner.pid == rank.process->pid ? node.Nic({.name = owner.ibdev}) : nullptr;
    if (nic != nullptr) rank.nics.push_back(nic);
  }
  rank.nic_basis = rank.nics.empty() ? Basis::kInferred : Basis::kObserved;
  if (rank.nics.empty()) rank.nics = JobNics(node);
  if (rank.gpu == nullptr || rank.nics.empty()) return;
  const auto distance = [&](const PartRef* nic) {
    return Distance(node, rank.gpu->ref, *nic).value_or(std::numeric_limits<int>::max());
  };
  const int nearest = distance(std::ranges::min(rank.nics, {}, distance));
  std::erase_if(rank.nics, [&](const PartRef* nic) { return distance(nic) > nearest; });
}

}  // namespace

std::vector<PlacedRank> PlaceRanks(const NodeFacts& node) {
  std::map<std::pair<std::string, std::string>, PlacedRank> by_rank;
  for (const LocalProcess& process : node.processes) {
    if (process.context.rank.empty()) continue;
    const auto gpu =
        std::ranges::find_if(node.gpus, [&](const LocalGpu& one) { return RunsOn(node, process, one); });
    const PlacedRank found{&process, gpu == node.gpus.end() ? nullptr : &*gpu};
    PlacedRank& known =
        by_rank.try_emplace({process.context.Job(), process.context.rank}, found).first->second;
    const auto merit = [&](const PlacedRank& rank) {
      const LocalProcess* const parent = node.Process(rank.process->parent);
      return std::pair(rank.gpu != nullptr, parent == nullptr || parent->context != rank.process->context);
    };
    if (merit(found) > merit(known)) known = found;
  }
  std::vector<PlacedRank> ranks;
  for (auto& [key, rank] : by_rank) ChooseNics(node, ranks.emplace_back(std::move(rank)));
  return ranks;
}

std::vector<JobContext> TenantsOf(const NodeFacts& node, const LocalGpu& gpu) {
  std::vector<JobContext> granted;
  for (const GpuGrant& grant : node.grants) {
    // One container may hold several slices of the GPU.
    if (Names(grant.device, gpu) && std::ranges::count(granted, grant.context) == 0)
      granted.push_back(grant.context);
  }
  std::set<JobContext> tenants;
  for (const LocalProcess& process : node.processes) {
    if (!RunsOn(node, process, gpu)) continue;
    JobContext context = process.context;
    // The kubelet knows a pod's names where its processes do not tell them.
    if (granted.size() == 1 && !granted.front().pod.empty() &&
        (context.pod.empty() || context.pod == granted.front().pod)) {
      context.pod_namespace = granted.front().pod_namespace;
      context.pod = granted.front().pod;
      context.container = granted.front().container;
    }
    tenants.insert(std::move(context));
  }
  if (tenants.empty()) tenants.insert(granted.begin(), granted.end());
  return {tenants.begin(), tenants.end()};
}

JobContext Shared(const std::vector<JobContext>& contexts) {
  JobContext shared = contexts.empty() ? JobContext() : contexts.front();
  for (const JobContext& context : contexts) {
    for (const ContextKey& key : ContextKeys()) {
      if (context.*key.field != shared.*key.field) (shared.*key.field).clear();
    }
  }
  return shared;
}

std::optional<int> Distance(const NodeFacts& node, const PartRef& gpu, const PartRef& nic) {
  // Further than any tree of bridges is deep.
  constexpr int kOtherRoot = 20;
  const PciPlace* const one = PlaceOf(node, gpu);
  const PciPlace* const other = PlaceOf(node, nic);
  if (one == nullptr || other == nullptr) return std::nullopt;
  const auto fork = std::ranges::mismatch(one->bridges, other->bridges).in1;
  if (fork == one->bridges.begin()) return one->numa_node == other->numa_node ? kOtherRoot : kOtherRoot + 1;
  return std::max(static_cast<int>(one->bridges.end() - fork) - 1, 0);
}

std::vector<const PartRef*> JobNics(const NodeFacts& node) {
  const bool rdma = std::ranges::any_of(node.nics, [](const PartRef& nic) { return !nic.name.empty(); });
  std::vector<const PartRef*> nics;
  for (const PartRef& nic : node.nics) {
    if (!rdma || !nic.name.empty()) nics.push_back(&nic);
  }
  return nics;
}

const LocalCable* CableAt(const NodeFacts& node, const std::string& netdev) {
  const auto found = std::ranges::find(node.cables, netdev, &LocalCable::netdev);
  return found == node.cables.end() ? nullptr : &*found;
}

}  // namespace walkdown::inline model
