#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/observations/probe.h"

namespace walkdown::inline collect {

struct CollectOptions {
  std::string host;
  std::string root;
  Duration interval{};  // Between the two snapshots of the counters.
  Duration deadline{};  // Of each probe.
  std::function<Time()> now;
};

struct Collection {
  std::map<std::string, std::string> files;  // By name.
  std::vector<Probe> probes;
};

// Reads this node's state into files that `explain` understands. It changes nothing, and needs no root.
Collection Collect(const CollectOptions& options);

}  // namespace walkdown::inline collect
