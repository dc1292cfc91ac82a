// A rate limit on the switch port that leads to one NIC.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

SwitchPort RateLimitedPort(const SimIncident& incident, const Fault& fault) {
  return incident.CabledPort(fault.slot);
}

}  // namespace

FaultSpec FabricCongestionFault() {
  return {
      .cause = CauseId("fabric.congestion"),
      .part = ItsOverloadedPort,
      .delay = FaultDelay{DelayStage::kRing, OnItsRing},
      .overloaded_port = RateLimitedPort,
  };
}

}  // namespace walkdown::inline sim
