// One NVLink replays packets, which slows every collective inside its host.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

FaultEffects NvlinkDegradedEffects(const Fault& fault) {
  return {.nvlink_replays_per_second = 700 * fault.slowdown};
}

}  // namespace

FaultSpec NvlinkDegradedFault() {
  return {
      .cause = CauseId("nvlink.degraded"),
      .part = ItsNvlink,
      .delay = FaultDelay{DelayStage::kNvlink, OnItsHost},
      .varies = true,
      .harmless = HarmlessForm{.slowdown = 0.0007},
      .effects = NvlinkDegradedEffects,
  };
}

}  // namespace walkdown::inline sim
