#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace walkdown::inline server {

// One sample for /metrics.
struct Metric {
  std::string_view name;  // One that ends in _total is a counter.
  std::string_view help;
  double value = 0;
  std::vector<std::pair<std::string_view, std::string>> labels;
};

}  // namespace walkdown::inline server
