// Stage 4: which suspects are root causes, which are warnings, and which are only consequences.
#pragma once

#include <vector>

#include "diagnose/arbitrate/ruling.h"
#include "diagnose/catalogue.h"

namespace walkdown::inline diagnose {

// Root causes first, then warnings, then what is dismissed. The order of the suspects does not matter.
std::vector<Ruling> Arbitrate(const RuleInput& input, const Judgements& judgements);

}  // namespace walkdown::inline diagnose
