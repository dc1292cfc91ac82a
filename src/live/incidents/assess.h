#pragma once

#include "live/incidents/incidents.h"
#include "live/schedule/scope.h"
#include "model/evidence/evidence.h"

namespace walkdown::inline live {

// Diagnoses, and sets each finding against what the fleet knows: what was planned, which hosts were at work,
// and which are still heard. The result borrows the arguments. Takes the fleet's mutex.
Assessment Assess(const Evidence& evidence, const Scope& scope, const Fleet& fleet, Time now);

}  // namespace walkdown::inline live
