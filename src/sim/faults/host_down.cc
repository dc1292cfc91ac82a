// One host stops without a word, and Slurm notices half a minute later.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

SimLine HostDownSrunError(const SimFleet& fleet, const Fault& fault) {
  return {30, "Node failure on " + fleet.Host(fault.slot.host)};
}

}  // namespace

FaultSpec HostDownFault() {
  return {
      .cause = CauseId("host.down"),
      .part = ItsHost,
      .fate = JobFate::kDies,
      .reach = OnItsHost,
      .effects = [](const Fault&) { return FaultEffects{.host_down = true}; },
      .slurm = {.job_state = "NODE_FAIL",
                .cancel_reason = " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS",
                .exit_of_others = "Terminated",
                .srun_error = HostDownSrunError},
  };
}

}  // namespace walkdown::inline sim
