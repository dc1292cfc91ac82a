#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

// Times and durations as a user types them. `flag` names the argument in an error.
namespace walkdown::inline sources {

// "now", "-2h", "now-2h", Unix seconds, or a date with or without its time and zone.
Result<Time> ParseMoment(const std::string& flag, std::string_view text, Time now,
                         const std::string& timezone);
// A duration above zero.
Result<Duration> ParseLength(const std::string& flag, std::string_view text);

}  // namespace walkdown::inline sources
