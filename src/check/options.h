#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "model/observations/node_tests.h"

namespace walkdown::inline check {

struct CheckOptions {
  std::string host;
  std::string root = "/";
  CheckLevel level = CheckLevel::kDefault;
  Duration load = 10min;
  Duration deadline = 20s;  // Of each reading of the node's state. Slurm ends a health check after 60 s.
  bool repaired = false;    // What the kernel logged until now does not count.
  // Set to prepare for tests between hosts, on this interface or with an empty one on the fastest.
  std::optional<std::string> interface;
  Clock now;

  // When every program takes until its deadline.
  Duration Longest() const {
    if (level == CheckLevel::kDefault) return 3 * deadline;
    return 3 * deadline + 15min + (level == CheckLevel::kLoad ? load + 12min : Duration());
  }
};

}  // namespace walkdown::inline check
