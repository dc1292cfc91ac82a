#pragma once

#include <string>
#include <vector>

#include "live/intake/series_meaning.h"

namespace walkdown::inline server {

// The metrics of a watched server that one query asks for.
struct MetricGroup {
  std::vector<std::string> names;
  std::vector<std::string> matchers;

  std::string Selector() const;
};

struct WatchedMetrics {
  std::vector<MetricGroup> polled;
  // No detector watches these, and their `instance` names their host, so they can be read for a few hosts.
  std::vector<MetricGroup> read_on_demand;
};

// Leaves out the names that neither the catalogue nor an alias has.
WatchedMetrics SortMetrics(const std::vector<std::string>& names, const MetricAliases& aliases);

}  // namespace walkdown::inline server
