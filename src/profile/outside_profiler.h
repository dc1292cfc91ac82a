#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace walkdown::inline profile {

// Runs a program such as py-spy, with no shell. In its arguments, {pid}, {seconds} and {output} are replaced.
// Returns what it wrote to that file, or to any that it named by adding a suffix, or else what it printed.
Result<std::string> RunOutsideProfiler(std::vector<std::string> command, int pid, Duration length);

}  // namespace walkdown::inline profile
