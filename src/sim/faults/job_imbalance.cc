// The pipeline's last stage has more work than the others.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

bool OnLastStage(const SimIncident& incident, const Fault&, Slot slot) {
  return incident.fleet().InLastStage(slot.host);
}

}  // namespace

FaultSpec JobImbalanceFault() {
  return {
      .cause = CauseId("job.imbalance"),
      .part = ItsJob,
      .precedence = -1,
      .delay = FaultDelay{DelayStage::kCompute, OnLastStage},
      .reach = OnLastStage,
      .effects = [](const Fault& fault) { return FaultEffects{.gpu_busy_factor = BusyFactor(fault)}; },
  };
}

}  // namespace walkdown::inline sim
