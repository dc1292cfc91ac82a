#pragma once

#include <string>

#include "collect/collector.h"

namespace walkdown::inline collect {

struct NextHop {
  std::string netdev;
  std::string gateway;  // Empty when the destination is on the link.
};

// Where the kernel sends a flow, as `ip route get` asks. An ASIC hashes in its own way.
Result<NextHop> NextHopOf(const Machine& machine, const FlowQuestion& flow);

}  // namespace walkdown::inline collect
