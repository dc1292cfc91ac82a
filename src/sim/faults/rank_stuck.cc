// One rank never enters a collective, and no part shows why.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec RankStuckFault() {
  return {
      .cause = CauseId("rank.stuck"),
      .part = ItsRank,
      .fate = JobFate::kHangs,
      .idles_its_gpu = true,
      .flight_recorder = OneRankNeverEnters,
  };
}

}  // namespace walkdown::inline sim
