#pragma once

#include <functional>
#include <thread>

#include "base/log.h"
#include "base/time.h"

namespace walkdown::inline server {

// Calls `step` until told to stop, resting after each call for as long as it returns.
std::jthread Repeat(const Log& log, std::function<Duration(const std::stop_token&)> step);

}  // namespace walkdown::inline server
