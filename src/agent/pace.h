#pragma once

#include <map>
#include <optional>
#include <string>

#include "config/agent_config.h"
#include "detect/detectors.h"
#include "model/observations/collector_output.h"

namespace walkdown::inline agent {

// Decides when every collector runs: at each tick while there is work or something looks wrong, and seldom on
// an idle node. Times are steady ones.
class SamplingPace {
 public:
  SamplingPace(const AgentConfig& config, Duration steady);

  bool IsDue(Duration steady) const;
  // True for news that should not wait for the next push.
  bool Observe(const CollectorOutput& collected, Duration steady);
  // After each tick. `sampled` says whether every collector ran.
  void Finish(const NodeFacts& node, bool sampled, Duration steady);
  // To the next sample, at most.
  Duration interval() const { return fast_ ? interval_ : idle_interval_; }

 private:
  struct Watched {
    SeriesDetector detector;
    Duration seen{};
  };

  void Hasten(Duration steady);

  Duration interval_;
  Duration idle_interval_;
  bool is_switch_;
  bool thins_;  // Then the server would hear of a changed state only at the end of the interval.
  bool fast_ = true;
  Duration fast_until_{};
  Duration sampled_{};
  Duration watched_at_;
  bool watching_ = false;
  std::map<std::pair<Signal, std::string>, Watched> watched_;
};

}  // namespace walkdown::inline agent
