// Other work fills one host's NVLinks.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec NvlinkSaturatedFault() {
  return {
      .cause = CauseId("nvlink.saturated"),
      .part = ItsHost,
      .delay = FaultDelay{DelayStage::kNvlink, OnItsHost},
      .reach = OnItsHost,
      .effects = [](const Fault&) { return FaultEffects{.nvlink_extra_megabytes_per_second = 400000}; },
  };
}

}  // namespace walkdown::inline sim
