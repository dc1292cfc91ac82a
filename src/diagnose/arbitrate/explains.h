// Applies the explanations that causes and suspects declare.
#pragma once

#include <vector>

#include "diagnose/arbitrate/arbitrate.h"

namespace walkdown::inline diagnose {

// Removes each fallback for which another rule has a better suspect.
void StandDown(const RuleInput& input, std::vector<Suspect>& suspects);

// Dismisses each ruling that a deeper one explains. On the same device, its facts go to the deeper one.
void DismissConsequences(const RuleInput& input, std::vector<Ruling>& rulings);

}  // namespace walkdown::inline diagnose
