// The shared file system fills up, and one rank fails to write to it.
#include <fmt/format.h>

#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<std::string> StorageFullErrorLines(const SimIncident& incident, const Fault&, Slot slot) {
  return PythonTraceback(
      incident.fleet(), slot,
      {{"/workspace/pretrain.py", 322, "train_step", "save_loader_state(batches, path)"},
       {"/workspace/data.py", 140, "save_loader_state", "with open(path, 'wb') as file:"}},
      fmt::format("OSError: [Errno 28] No space left on device: '/checkpoints/run7/loader_{}.pt'",
                  incident.fleet().Rank(slot)));
}

}  // namespace

FaultSpec StorageFullFault() {
  return {
      .cause = CauseId("storage.full"),
      .part = ItsJob,
      .fate = JobFate::kDies,
      .error_lines = StorageFullErrorLines,
      .slurm = kExitOnException,
  };
}

}  // namespace walkdown::inline sim
