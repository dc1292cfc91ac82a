// ECMP puts up to three rings on one uplink of a leaf.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

SwitchPort SharedUplink(const SimIncident& incident, const Fault& fault) {
  return incident.fleet().Uplink(incident.fleet().LeafOf(fault.slot.host), fault.slot.gpu);
}

bool TakesSharedUplink(const SimIncident& incident, const Fault& fault, Slot slot) {
  return incident.UplinkOf(incident.fleet().LeafOf(fault.slot.host), slot.gpu, fault.onset) == fault.slot.gpu;
}

}  // namespace

FaultSpec FabricImbalanceFault() {
  return {
      .cause = CauseId("fabric.imbalance"),
      .part = ItsOverloadedPort,
      .delay = FaultDelay{DelayStage::kRing, TakesSharedUplink},
      .effects = [](const Fault&) { return FaultEffects{.rings_share_uplink = true}; },
      .overloaded_port = SharedUplink,
  };
}

}  // namespace walkdown::inline sim
