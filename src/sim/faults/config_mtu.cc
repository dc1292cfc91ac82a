// One NIC has the default MTU, and its peers have jumbo frames.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec ConfigMtuFault() {
  return {
      .cause = CauseId("config.mtu"),
      .part = ItsNic,
      .standing = true,
      .delay = FaultDelay{DelayStage::kRing, OnItsRing},
      .effects = [](const Fault&) { return FaultEffects{.mtu_bytes = 1500}; },
  };
}

}  // namespace walkdown::inline sim
