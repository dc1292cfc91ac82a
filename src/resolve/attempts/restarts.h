#pragma once

#include <optional>
#include <vector>

#include "resolve/source.h"
#include "resolve/timeline/clocks.h"

namespace walkdown::inline resolve {

// The lines of one log that belong to one attempt.
struct Stretch {
  std::uint32_t first_line = 0;
  std::optional<Interval> span;  // Of its dated records.
};

// Cuts a log wherever the job started again. There is always a first stretch, from line 0. `last_start` is
// when the scheduler last started it.
std::vector<Stretch> FindRestarts(const Source& source, const Clocks& clocks, std::optional<Time> last_start);

}  // namespace walkdown::inline resolve
