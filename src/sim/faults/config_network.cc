// One host has no route to the others, which its ranks find when they set up a new communicator.
#include <fmt/format.h>

#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<std::string> ConfigNetworkErrorLines(const SimIncident& incident, const Fault& fault, Slot slot) {
  const SimFleet& fleet = incident.fleet();
  // The ranks try different peers, so no one peer is to blame.
  const int peer = (slot.host + 1 + slot.gpu % (fleet.job_hosts() - 1)) % fleet.job_hosts();
  const std::string failure = fmt::format(
      "socketStartConnect: Connect to {}<41383> failed : No route to host", SimFleet::HostAddress(peer));
  std::vector<std::string> lines = PythonTraceback(
      fleet, slot, {{"/workspace/pretrain.py", 309, "train_step", "dist.all_reduce(norm, group=norm_group)"}},
      "torch.distributed.DistBackendError: NCCL error in: ../torch/csrc/distributed/c10d/NCCLUtils.hpp:317, "
      "unhandled system error (run with NCCL_DEBUG=INFO for details), NCCL version 2.26.2\n"
      "ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error.\n"
      "Last error:\n" +
          failure);
  lines.insert(lines.begin(),
               NcclWarning(incident, slot, fault.onset, "misc/socket.cc:484 NCCL WARN " + failure));
  return lines;
}

}  // namespace

FaultSpec ConfigNetworkFault() {
  return {
      .cause = CauseId("config.network"),
      .part = ItsHost,
      .fate = JobFate::kDies,
      .reach = OnItsHost,
      .error_lines = ConfigNetworkErrorLines,
      .slurm = kExitOnException,
  };
}

}  // namespace walkdown::inline sim
