#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace walkdown::inline model {

// One value for each time of the chart set, or none where nothing was measured.
using Trace = std::vector<std::optional<double>>;

struct Chart {
  std::string group;  // job, gpu, host, nic or switch.
  std::string title;
  std::string unit;
  std::string subject;
  std::string source;
  Trace values;
  std::size_t peers = 0;
  Trace peers_median;
  Trace peers_low;  // The tenth percentile.
  Trace peers_high;
};

struct ChartSet {
  std::vector<Time> times;
  std::vector<Chart> charts;
};

}  // namespace walkdown::inline model
