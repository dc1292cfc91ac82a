// Where the ranks run when the job does not say. Slurm and PyTorch's launchers number them host by host, and
// give each rank the GPU of its place on its host.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "model/evidence/evidence.h"
#include "resolve/source.h"

namespace walkdown::inline resolve {

struct RankSeat {
  PartIndex host{};
  int local_rank = 0;
  std::optional<PartIndex> gpu;  // Empty on a host whose GPUs no source lists.
};

struct RankLayout {
  std::vector<RankSeat>
      seats;  // By rank, if the job has one for each GPU. Empty when they cannot be counted.
  bool tasks_are_ranks = false;  // The scheduler started one task for each.
};

// `allocated` has the GPU indices that the scheduler gave on each host, where it said.
RankLayout LayOutRanks(const Evidence& evidence, const std::map<PartIndex, std::vector<int>>& allocated,
                       std::optional<int> tasks);

// Whether something shows that the job has that many ranks, and nothing puts one elsewhere. `job` and `graph`
// hold the ranks that the job itself has placed.
bool FitsLayout(std::span<const Source> sources, const RankLayout& layout, const Job& job, const Graph& graph,
                const PartTable& parts);

// Of the processes that timed their collectives, by host.
std::map<PartIndex, std::set<int>> PidsOfCollectives(std::span<const Source> sources, const PartTable& parts);

}  // namespace walkdown::inline resolve
