// One NIC's PCIe link narrows, so the NIC cannot take its traffic and pauses the switch.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

FaultEffects PcieDegradedEffects(const Fault& fault) {
  return {.pause_microseconds_per_second = LostMicrosecondsPerSecond(fault), .nic_pcie_width = 4};
}

}  // namespace

FaultSpec PcieDegradedFault() {
  return {
      .cause = CauseId("pcie.degraded"),
      .part = ItsNic,
      .delay = FaultDelay{DelayStage::kRing, OnItsRing},
      .effects = PcieDegradedEffects,
  };
}

}  // namespace walkdown::inline sim
