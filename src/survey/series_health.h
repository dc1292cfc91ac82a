#pragma once

#include <vector>

#include "model/evidence/evidence.h"
#include "model/verdict/checkup.h"

namespace walkdown::inline survey {

// The devices whose series ended early, and those whose exporter repeats an old reading.
std::vector<SuspectSeries> FindSuspectSeries(const Evidence& evidence);

}  // namespace walkdown::inline survey
