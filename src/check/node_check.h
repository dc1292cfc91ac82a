#pragma once

#include "check/options.h"
#include "check/results.h"

namespace walkdown::inline check {

struct NodeCheck {
  ResultFiles files;
  std::optional<std::int64_t>
      repaired_at;  // The kernel's last message before the check, if it was `repaired`.
};

// Tests this node, and judges nothing.
NodeCheck CheckNode(const CheckOptions& options);

}  // namespace walkdown::inline check
