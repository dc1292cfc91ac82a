#include "export/reduce/series_budget.h"

#include <algorithm>
#include <tuple>

namespace walkdown::inline exporting {

void ShareBudget(std::uint64_t budget, std::span<Demand*> demands) {
  std::ranges::sort(demands, {},
                    [](const Demand* one) { return std::tuple(one->usefulness, one->series, one->family); });
  for (Demand* const demand : demands) {
    const std::uint64_t fitting = std::min(budget, demand->series);
    demand->granted = demand->whole && fitting < demand->series ? 0 : fitting;
    budget -= fitting;
  }
}

}  // namespace walkdown::inline exporting
