#pragma once

#include <functional>
#include <string>
#include <vector>

#include "check/options.h"
#include "check/results.h"
#include "model/evidence/evidence.h"
#include "schedulers/node_launcher.h"

namespace walkdown::inline check {

// Each has a thread and a process here, and a port of its own.
inline constexpr std::size_t kMostNodesChecked = 1024;
inline constexpr std::uint16_t kFirstTestPort = 19476;

struct FleetCheck {
  std::vector<std::string> nodes;
  CheckOptions options;  // Its host and its root are not used.
  NodeLauncher launcher;
  // Joins results with whatever else is known, such as the cabling.
  std::function<Result<Evidence>(const ResultFiles&)> resolve;
  std::function<void(const std::string&)> progress;
};

// Checks each node, and then tests them in pairs.
Result<ResultFiles> CheckFleet(const FleetCheck& check);

}  // namespace walkdown::inline check
