#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "model/catalogue/metric_nature.h"

namespace walkdown::inline exporting {

// What one metric, or one histogram with all its series, asks of a budget.
struct Demand {
  std::string_view family;
  Usefulness usefulness{};
  bool whole = false;  // Some of a histogram's buckets would give wrong quantiles.
  std::uint64_t series = 0;
  std::uint64_t granted = 0;
};

// The most useful come first, and among equals the smallest. After the first that does not fit, none gets
// any.
void ShareBudget(std::uint64_t budget, std::span<Demand*> demands);

}  // namespace walkdown::inline exporting
