#pragma once

#include <span>

#include "model/evidence.h"
#include "resolve/clocks.h"
#include "resolve/source.h"

namespace walkdown {

// Gives series, events, steps, collectives, flows and drops their part and their corrected time.
void PlaceInTime(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                 Evidence& evidence);

// The steps of PlaceInTime that have a file of their own.
void PlaceSeries(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                 Evidence& evidence);
void PlaceTraffic(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                  Evidence& evidence);

// Grows the evidence's window to include `time`.
void Cover(Evidence& evidence, Time time);

}  // namespace walkdown
