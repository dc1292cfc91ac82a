// A person runs scancel, for which Slurm gives no reason.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec JobCancelledFault() {
  return {
      .cause = CauseId("job.cancelled"),
      .part = ItsJob,
      .fate = JobFate::kStopped,
      .slurm = {.job_state = "CANCELLED", .cancel_reason = "", .exit_of_others = "Terminated"},
  };
}

}  // namespace walkdown::inline sim
