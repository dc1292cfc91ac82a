// Slurm gives the hosts to a job of higher priority.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec JobPreemptedFault() {
  return {
      .cause = CauseId("job.preempted"),
      .part = ItsJob,
      .fate = JobFate::kStopped,
      .slurm = {.job_state = "PREEMPTED",
                .cancel_reason = " DUE TO PREEMPTION",
                .exit_of_others = "Terminated"},
  };
}

}  // namespace walkdown::inline sim
