#pragma once

#include <span>

#include "model/evidence/evidence.h"
#include "resolve/source.h"
#include "resolve/timeline/clocks.h"

namespace walkdown::inline resolve {

// Adds the cables, as found and as planned.
void ConnectCables(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                   Graph& graph);
// Joins each GPU to the NICs that the job chose for it, else to the nearest.
void ConnectNics(std::span<const Source> sources, const PartTable& parts, Evidence& evidence);

}  // namespace walkdown::inline resolve
