#pragma once

#include <span>

#include "model/evidence/evidence.h"
#include "resolve/source.h"
#include "resolve/timeline/clocks.h"

namespace walkdown::inline resolve {

// These give flows and drops, then series, and then events, steps and collectives their part and their
// corrected time.
void PlaceTraffic(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                  Evidence& evidence);
// `series` holds those of each source, taken from it.
void PlaceSeries(std::span<const Source> sources, std::vector<std::vector<RawSeries>> series,
                 const PartTable& parts, const Clocks& clocks, Evidence& evidence);
void PlaceInTime(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                 Evidence& evidence);

// Grows the evidence's window to include `time`.
void Cover(Evidence& evidence, Time time);

}  // namespace walkdown::inline resolve
