#pragma once

#include "formats/parser.h"

namespace walkdown::inline formats {

// Tools print -40 or -inf for a lane with no light, which on most modules is a lane that is not in use.
inline constexpr double kDarkDbm = -40;

// Adds one lane's power, or a threshold, unless the lane is dark.
inline void AddLight(Sink& sink, RefIndex end, Signal signal, std::optional<double> dbm, std::uint32_t line,
                     const std::string& lane = {}) {
  if (dbm && *dbm > kDarkDbm) sink.Sample(end, signal, *dbm, line, lane);
}

}  // namespace walkdown::inline formats
