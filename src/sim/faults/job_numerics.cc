// The loss becomes nan, and the job runs on at its usual pace.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec JobNumericsFault() {
  return {
      .cause = CauseId("job.numerics"),
      .part = ItsJob,
      .effects = [](const Fault&) { return FaultEffects{.loss_is_nan = true}; },
  };
}

}  // namespace walkdown::inline sim
