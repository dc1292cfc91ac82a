// InfiniBand drops and marks nothing. A port that has no credit waits, and so do all that feed its switch,
// back to the senders. The congested port is where the waiting ends.
#pragma once

#include <map>

#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

// Adds suspects of fabric.congestion by port, and a doubt where the waits lead to no port.
void JudgeCreditWaits(const RuleInput& input, std::map<PartIndex, Suspect>& congested, Judgements& out);

}  // namespace walkdown::inline diagnose
