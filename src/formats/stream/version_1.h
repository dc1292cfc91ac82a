#pragma once

#include "model/observations/observations.h"

namespace walkdown::inline formats {

// Version 1 of the observation stream held five of a job's messages as events. This makes them failures.
void UpgradeJobEvents(Observations& source);

}  // namespace walkdown::inline formats
