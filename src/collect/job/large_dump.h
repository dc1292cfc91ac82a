#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"

namespace walkdown::inline collect {

// A flight-recorder dump with what shows where its rank is stuck: its groups, their progress, the unfinished
// operations and the last finished one of each group.
struct ShortenedDump {
  std::string json;
  std::uint64_t left_out = 0;  // Operations.
};

// Reads a pickle or JSON in one pass, and holds only what it keeps. Fails with kTooLarge when that is too
// much.
Result<ShortenedDump> ShortenDump(const std::string& path);

}  // namespace walkdown::inline collect
