#pragma once

#include <set>
#include <string>

#include "live/incidents/incidents.h"

// The verdict that one incident shows, and whether a later one differs from it.
namespace walkdown::inline live {

// The rest of a diagnosis may be about a job that the part does not hurt, or about other hosts' troubles.
Verdict VerdictOnPart(const Verdict& whole, const Sighting& sighting);

std::set<std::string> FindingsIn(const Verdict& verdict);
// In words. Empty when a reader would learn nothing from the newer one.
std::string WhatDiffers(const Incident& before, const Incident& after, const Verdict& verdict);

}  // namespace walkdown::inline live
