#pragma once

#include <deque>
#include <map>

#include "config/agent_config.h"
#include "model/observations/collector_output.h"

namespace walkdown::inline exporting {

// What the GPUs cost at the configured prices, and what a token costs in money and energy.
class CostMeter {
 public:
  explicit CostMeter(Prices prices) : prices_(prices) {}

  void Observe(const CollectorOutput& collected);
  void AddTo(const NodeFacts& node, CollectorOutput& out);

 private:
  struct Gpu {
    std::optional<double> utilisation;
    std::optional<double> watts;
    Time read;
    double spend = 0;
    double idle_spend = 0;
  };

  struct Totals {
    Time time;
    double spend = 0;
    double joules = 0;
    double tokens = 0;
  };

  Prices prices_;
  std::map<PartRef, Gpu> gpus_;
  std::map<std::string, double> tokens_;  // The last count of each series.
  Totals totals_;
  std::deque<Totals> window_;
};

}  // namespace walkdown::inline exporting
