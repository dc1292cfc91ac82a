#pragma once

#include "model/observations/observations.h"

namespace walkdown::inline model {

// Applies what a later line of a log means for earlier ones: a boot ends the boot before it, and a start of
// Fabric Manager puts right those that failed. Parsers cannot, since they may have sent the earlier lines.
void SettleEvents(Observations& source);

}  // namespace walkdown::inline model
