#pragma once

#include "diagnose/symptom/fatal_errors.h"

namespace walkdown::inline diagnose {

// The origins of the one cause that the errors give, with the one to quote first. Each message is classed
// first, and order counts only within a class. With `hung`, the work had stood still before it was ended.
Errors ChooseOrigins(const Errors& errors, bool hung);

// A warning that explains an error which does not explain itself, such as "the driver is too old" before "no
// GPU".
Errors HintsFor(const FatalErrors& fatal, const Evidence& evidence);

}  // namespace walkdown::inline diagnose
