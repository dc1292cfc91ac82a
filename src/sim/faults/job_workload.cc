// The sequences get longer, so every rank computes for longer.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec JobWorkloadFault() {
  return {
      .cause = CauseId("job.workload"),
      .part = ItsJob,
      .precedence = -2,
      .delay = FaultDelay{DelayStage::kCompute, InEverySlot},
      .varies = true,
      .reach = InEverySlot,
      .effects = [](const Fault& fault) { return FaultEffects{.gpu_busy_factor = BusyFactor(fault)}; },
  };
}

}  // namespace walkdown::inline sim
