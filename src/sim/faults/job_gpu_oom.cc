// One rank runs out of GPU memory.
#include <fmt/format.h>

#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<std::string> JobGpuOomErrorLines(const SimIncident& incident, const Fault&, Slot slot) {
  return PythonTraceback(
      incident.fleet(), slot, {{"/workspace/pretrain.py", 301, "train_step", "loss.backward()"}},
      fmt::format("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.06 GiB. GPU {} has a "
                  "total capacity of 79.11 GiB of which 1.52 GiB is free. Including non-PyTorch memory, this "
                  "process has 77.58 GiB memory in use.",
                  slot.gpu));
}

}  // namespace

FaultSpec JobGpuOomFault() {
  return {
      .cause = CauseId("job.gpu_oom"),
      .part = ItsRank,
      .fate = JobFate::kDies,
      .error_lines = JobGpuOomErrorLines,
      .slurm = kExitOnException,
  };
}

}  // namespace walkdown::inline sim
