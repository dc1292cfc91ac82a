#pragma once

#include "resolve/attempts/rank_map.h"
#include "resolve/resolver.h"
#include "resolve/topology/device_names.h"

namespace walkdown::inline resolve {

// Finds the hosts of the job's logs that name none: by their folders, or by --host. The log of a whole job is
// on one host and speaks for all, so it gets none.
LogHosts FindLogHosts(std::span<const Source> sources, const DeviceNames& names,
                      const ResolveOptions& options, const Job& job, Graph& graph);

// torchrun's --log-dir has a folder for each local rank. This gives its messages that rank.
void TakeRanksFromFolders(std::span<Source> sources);

}  // namespace walkdown::inline resolve
