#pragma once

#include <map>
#include <set>
#include <string_view>

#include "model/observations/collector_output.h"

namespace walkdown::inline exporting {

// A score from 0 to 100 for each GPU. A GPU with no readings has none.
class GpuHealth {
 public:
  void Observe(const CollectorOutput& collected, const NodeFacts& node);
  void AddTo(const NodeFacts& node, CollectorOutput& out);

 private:
  struct Counter {
    double value = 0;
    std::optional<Time> rose;
  };

  struct State {
    Time read;
    std::map<const Family*, double> latest;
    std::map<Signal, Counter> errors;
    std::set<int> links_seen_up;
    bool link_lost = false;
    bool fatal_xid = false;
  };

  static void Note(const Measurement& measurement, Time time, State& state);
  static std::map<std::string_view, double> Penalties(const State& state, Time now);

  std::map<PartRef, State> gpus_;
};

}  // namespace walkdown::inline exporting
