#pragma once

#include <map>
#include <span>

#include "model/evidence/evidence.h"
#include "resolve/attempts/rank_layout.h"
#include "resolve/source.h"

namespace walkdown::inline resolve {

// The host on which all processes of a log ran, by source.
using LogHosts = std::map<std::uint32_t, PartIndex>;

// Joins the job's ranks to hosts, processes and GPUs, and gives each reference to a process, rank or task its
// part.
void MapRanks(std::span<const Source> sources, const LogHosts& log_hosts, const RankLayout& layout, Job& job,
              Graph& graph, PartTable& parts);

}  // namespace walkdown::inline resolve
