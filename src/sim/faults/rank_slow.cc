// One rank computes for longer, and no part shows why.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec RankSlowFault() {
  return {
      .cause = CauseId("rank.slow"),
      .part = ItsRank,
      .delay = FaultDelay{DelayStage::kCompute, InItsSlot},
      .varies = true,
      .effects = [](const Fault& fault) { return FaultEffects{.gpu_busy_factor = BusyFactor(fault)}; },
  };
}

}  // namespace walkdown::inline sim
