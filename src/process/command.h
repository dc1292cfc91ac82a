#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/observations/probe.h"

namespace walkdown::inline process {

struct CommandResult {
  Probe probe;
  std::optional<int> stuck_pid;  // It was killed at the deadline, and has not died.
  std::string output;            // Whatever it printed, even if it then failed or hung.
  std::string errors;
  std::optional<int> exit_status;
};

// Runs a program with no shell and no input. At the deadline it is killed with its children, and not waited
// for: a process that is stuck in a driver cannot die.
CommandResult RunCommand(const std::vector<std::string>& arguments, Duration deadline);
using CommandRunner = std::function<CommandResult(const std::vector<std::string>&, Duration)>;

bool IsInstalled(const std::string& program);
bool HasDied(int stuck_pid);

}  // namespace walkdown::inline process
