#pragma once

#include <span>

#include "resolve/timeline/clocks.h"

namespace walkdown::inline resolve {

// Finds the zone of each source whose times name none, moves those times to UTC, and notes what it assumed. A
// host may keep local time while the containers on it keep UTC, so each source is judged by itself first.
void AlignZones(std::span<Source> sources, const PartTable& parts, const Clocks& clocks, Evidence& evidence);

}  // namespace walkdown::inline resolve
