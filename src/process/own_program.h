#pragma once

#include <string>

namespace walkdown::inline process {

// What starts this walkdown again: a package's launcher, or else /proc/self/exe.
std::string OwnProgram();

}  // namespace walkdown::inline process
