#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/time.h"
#include "runs/test_run.h"

namespace walkdown::inline runs {

// Times the reference loads on the core that a process runs on. Nothing else shows a guest that its host has
// lowered the clock or has a neighbour there, and a cloud's cores drift by a tenth.
class CoreSpeed {
 public:
  explicit CoreSpeed(int pid) : pid_(pid) {}

  // It takes a third of a millisecond at most, and stands for the time since the last one.
  void Probe(Duration stands_for, TestRun& run);
  // Once the process has ended, on the core where it was seen last.
  void ProbeCache(TestRun& run) const;

 private:
  void OnItsCore(const std::function<void()>& work) const;

  int pid_;
  int cpu_ = -1;
  std::map<std::string, double> sums_;  // By condition.
  double weights_ = 0;
};

}  // namespace walkdown::inline runs
