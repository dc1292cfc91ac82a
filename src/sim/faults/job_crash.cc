// One rank has a segmentation fault. Python's fault handler prints its stack, and srun names its task.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<std::string> JobCrashErrorLines(const SimIncident&, const Fault&, Slot) {
  return {
      "Fatal Python error: Segmentation fault",
      "",
      "Current thread 0x00007f3ac41d7740 (most recent call first):",
      R"(  File "/workspace/pretrain.py", line 294 in train_step)",
      R"(  File "/workspace/pretrain.py", line 371 in train)",
      R"(  File "/workspace/pretrain.py", line 412 in <module>)",
  };
}

}  // namespace

FaultSpec JobCrashFault() {
  return {
      .cause = CauseId("job.crash"),
      .part = ItsRank,
      .fate = JobFate::kDies,
      .error_lines = JobCrashErrorLines,
      .slurm = {.exit_at_fault = "Segmentation fault (core dumped)", .exit_of_others = "Terminated"},
  };
}

}  // namespace walkdown::inline sim
