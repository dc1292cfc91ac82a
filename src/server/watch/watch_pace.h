#pragma once

#include <algorithm>

#include "base/time.h"

namespace walkdown::inline server {

// The fleet forgets a job that nothing has named for a day.
inline constexpr Duration kNameJobsAgain = 6h;
// After a longer one, hosts would count as blind.
inline constexpr Duration kLongestPollRest = 30s;

// Polls keep what they ask busy for at most a tenth of the time, where that is possible.
inline Duration RestAfterPoll(Duration interval, Duration busy) {
  return std::max(interval, std::min(9 * busy, kLongestPollRest));
}

}  // namespace walkdown::inline server
