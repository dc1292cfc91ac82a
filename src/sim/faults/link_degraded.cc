// One NIC's link retrains on half its lanes.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec LinkDegradedFault() {
  return {
      .cause = CauseId("link.degraded"),
      .part = ItsLink,
      .removable = true,
      .delay = FaultDelay{DelayStage::kRing, OnItsRing},
      .effects = [](const Fault&) { return FaultEffects{.link_gigabits = 200}; },
  };
}

}  // namespace walkdown::inline sim
