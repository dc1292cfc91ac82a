#pragma once

#include <string>
#include <vector>

#include "base/time.h"
#include "model/probe.h"

namespace walkdown {

struct CommandResult {
  Probe probe;
  std::string output;  // Whatever it printed, even if it then failed or hung.
};

// Runs a program with no shell and no input. At the deadline it is killed with its children, and not waited
// for: a process that is stuck in a driver cannot die.
CommandResult RunCommand(const std::vector<std::string>& arguments, Duration deadline);

}  // namespace walkdown
