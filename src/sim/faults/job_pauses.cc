// A different rank starts each step late, as when Python collects garbage.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec JobPausesFault() {
  return {
      .cause = CauseId("job.pauses"),
      .part = ItsJob,
      .delay = FaultDelay{DelayStage::kStartOfAnyRank},
  };
}

}  // namespace walkdown::inline sim
