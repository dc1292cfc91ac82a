#pragma once

#include "diagnose/arbitrate/ruling.h"
#include "diagnose/catalogue.h"

namespace walkdown::inline diagnose {

// Gives a verdict that has its findings its outcome and its summary.
void Conclude(const RuleInput& input, const std::vector<Ruling>& rulings, const std::vector<Doubt>& doubts,
              Verdict& verdict);

}  // namespace walkdown::inline diagnose
