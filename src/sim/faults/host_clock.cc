// One host's clock has lost sync, and is almost five minutes ahead.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec HostClockFault() {
  return {
      .cause = CauseId("host.clock"),
      .part = ItsHost,
      .standing = true,
      .harms_job = false,
      .reach = OnItsHost,
      .effects = [](const Fault&) { return FaultEffects{.clock_error_seconds = 287}; },
  };
}

}  // namespace walkdown::inline sim
