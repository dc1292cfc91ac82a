#pragma once

#include <vector>

#include "model/checkup.h"
#include "model/evidence.h"

namespace walkdown {

// The devices whose series ended early, and those whose exporter repeats an old reading.
std::vector<SuspectSeries> FindSuspectSeries(const Evidence& evidence);

}  // namespace walkdown
