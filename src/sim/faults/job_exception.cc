// The training script raises an exception on one rank.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<std::string> JobExceptionErrorLines(const SimIncident& incident, const Fault&, Slot slot) {
  return PythonTraceback(incident.fleet(), slot,
                         {{"/workspace/pretrain.py", 288, "train_step", "labels = batch['labels']"}},
                         "KeyError: 'labels'");
}

}  // namespace

FaultSpec JobExceptionFault() {
  return {
      .cause = CauseId("job.exception"),
      .part = ItsRank,
      .fate = JobFate::kDies,
      .error_lines = JobExceptionErrorLines,
      .slurm = kExitOnException,
  };
}

}  // namespace walkdown::inline sim
