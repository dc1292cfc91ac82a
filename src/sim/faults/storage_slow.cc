// One host's disk takes a hundred times as long to read.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

FaultPart ItsDataDisk(const SimIncident& incident, const Fault& fault) {
  return {"disk/" + incident.fleet().Host(fault.slot.host) + "/nvme1n1", true};
}

FaultEffects StorageSlowEffects(const Fault&) {
  return {.gpu_starved = true,
          .io_waiting_share = 0.3,
          .disk_mean_read_seconds = 0.02,
          .disk_median_read_seconds = 0.016};
}

}  // namespace

FaultSpec StorageSlowFault() {
  return {
      .cause = CauseId("storage.slow"),
      .part = ItsDataDisk,
      .delay = FaultDelay{DelayStage::kStart, OnItsHost},
      .harmless = HarmlessForm{},
      .reach = OnItsHost,
      .effects = StorageSlowEffects,
  };
}

}  // namespace walkdown::inline sim
