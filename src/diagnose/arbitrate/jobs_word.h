#pragma once

#include "diagnose/arbitrate/ruling.h"
#include "diagnose/catalogue.h"

namespace walkdown::inline diagnose {

// Weighs the reason that a job's log gives for its end against what the hosts themselves show. One of the two
// gives way.
void WeighJobsWord(const RuleInput& input, const Judgements& judgements, std::vector<Ruling>& rulings);

}  // namespace walkdown::inline diagnose
