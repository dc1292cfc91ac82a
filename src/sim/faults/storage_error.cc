// One rank fails to read from the shared file system.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<std::string> StorageErrorErrorLines(const SimIncident& incident, const Fault&, Slot slot) {
  return PythonTraceback(incident.fleet(), slot,
                         {{"/workspace/pretrain.py", 286, "train_step", "batch = next(batches)"},
                          {"/workspace/data.py", 77, "__next__", "shard = open(path, 'rb')"}},
                         "OSError: [Errno 5] Input/output error: '/data/corpus/shard_00417.bin'");
}

}  // namespace

FaultSpec StorageErrorFault() {
  return {
      .cause = CauseId("storage.error"),
      .part = ItsJob,
      .fate = JobFate::kDies,
      .error_lines = StorageErrorErrorLines,
      .slurm = kExitOnException,
  };
}

}  // namespace walkdown::inline sim
