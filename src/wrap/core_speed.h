#pragma once

#include <optional>

#include "base/time.h"

namespace walkdown {

// Times a fixed loop on the core that a process runs on. Nothing else shows a guest that its host has lowered
// the clock, and a cloud's cores drift by a tenth.
class CoreSpeed {
 public:
  explicit CoreSpeed(int pid) : pid_(pid) {}

  // It takes a tenth of a millisecond, and stands for the time since the last one.
  void Probe(Duration stands_for);
  std::optional<double> LoopSeconds() const {
    return weights_ > 0 ? std::optional(sum_ / weights_) : std::nullopt;
  }

 private:
  int pid_;
  double sum_ = 0;
  double weights_ = 0;
};

}  // namespace walkdown
