// The job reaches its time limit.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec JobTimeLimitFault() {
  return {
      .cause = CauseId("job.time_limit"),
      .part = ItsJob,
      .fate = JobFate::kStopped,
      .slurm = {.job_state = "TIMEOUT",
                .cancel_reason = " DUE TO TIME LIMIT",
                .exit_of_others = "Terminated"},
  };
}

}  // namespace walkdown::inline sim
