// Other work takes one host's CPUs.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec HostCpuFault() {
  return {
      .cause = CauseId("host.cpu"),
      .part = ItsHost,
      .delay = FaultDelay{DelayStage::kStart, OnItsHost},
      .harmless = HarmlessForm{},
      .reach = OnItsHost,
      .effects = [](const Fault&) { return FaultEffects{.gpu_starved = true, .cpu_waiting_share = 0.7}; },
  };
}

}  // namespace walkdown::inline sim
