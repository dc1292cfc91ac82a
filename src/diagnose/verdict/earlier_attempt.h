#pragma once

#include <optional>
#include <vector>

#include "diagnose/arbitrate/ruling.h"
#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

// When a fault must have begun to have ended the attempt. Empty when the scheduler does not say that it ended
// badly, or ended it for a reason of its own.
std::optional<Interval> LastMinutesOf(const OtherAttempt& attempt);

// The part that failed under an attempt that is not judged, just before the scheduler ended it. Null when
// none did. The suspect has a fact.
const Suspect* FaultThatEnded(const RuleInput& input, const std::vector<Ruling>& rulings, const Job& job,
                              const OtherAttempt& attempt);

}  // namespace walkdown::inline diagnose
