// NCCL finds no RDMA device, and falls back to TCP.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec ConfigTransportFault() {
  return {
      .cause = CauseId("config.transport"),
      .part = ItsJob,
      .standing = true,
      .delay = FaultDelay{DelayStage::kRing, InEverySlot},
      .effects = [](const Fault&) { return FaultEffects{.uses_sockets = true}; },
  };
}

}  // namespace walkdown::inline sim
