// Who waits for whom, from the ranks' flight recorders.
#pragma once

#include <map>
#include <vector>

#include "diagnose/fact.h"
#include "model/evidence/evidence.h"

namespace walkdown::inline diagnose {

// The ranks that others wait for and that wait for nobody themselves, each with the reason to think so.
std::map<PartIndex, Fact> FindAwaitedRanks(const std::vector<Recorder>& recorders);

}  // namespace walkdown::inline diagnose
