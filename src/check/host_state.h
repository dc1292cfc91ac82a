// The tests that only read /proc, /sys and /dev. Each is safe beside a job.
#pragma once

#include <string>
#include <vector>

#include "check/options.h"
#include "check/results.h"
#include "collect/host_files.h"
#include "model/observations/node_facts.h"

namespace walkdown::inline check {

struct GpusOnBus {
  std::size_t count = 0;
  bool lacks_nvidia = false;  // The bus could be read, and has none of that vendor's.
};

// Widths and ACS.
GpusOnBus CheckPciBus(const CheckOptions& options, const NodeFacts& node, Results& results);
// Returns those that are active.
std::vector<RdmaPort> CheckRdmaPorts(const CheckOptions& options, Results& results);
void CheckLimits(const CheckOptions& options, bool has_rdma, Results& results);
// Mounts and disk space.
void CheckFileSystems(const CheckOptions& options, Results& results);

// Whether this process is in a job or a container, which sees only its share of the node.
bool IsConfined();

}  // namespace walkdown::inline check
