#pragma once

#include "model/observations/observations.h"

namespace walkdown::inline resolve {

// In a log that many processes write, the end of one line fuses with the host name that starts the next:
// "0mew0". The same process also appears under the true name, which the fused one ends with.
void MendTornHostNames(Observations& source);

}  // namespace walkdown::inline resolve
