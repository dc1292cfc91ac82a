#pragma once

#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

// The most useful thing that was not given, for a verdict with no cause. Empty when all of it was.
std::optional<NextStep> FindNextStep(const RuleInput& input, const std::vector<std::string>& blind);

}  // namespace walkdown::inline diagnose
