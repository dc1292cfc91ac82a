#pragma once

#include "diagnose/arbitrate/ruling.h"
#include "diagnose/catalogue.h"

namespace walkdown::inline diagnose {

// Gives the verdict its findings and symptoms, the hosts to drain, and the victims.
void AddFindings(const RuleInput& input, const std::vector<Ruling>& rulings, Verdict& verdict);

}  // namespace walkdown::inline diagnose
