// One host's limit on open files is too low, and all its ranks reach it.
#include <fmt/format.h>

#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<std::string> ConfigLimitsErrorLines(const SimIncident& incident, const Fault&, Slot slot) {
  return PythonTraceback(
      incident.fleet(), slot,
      {{"/workspace/pretrain.py", 286, "train_step", "batch = next(batches)"},
       {"/workspace/data.py", 77, "__next__", "shard = open(path, 'rb')"}},
      fmt::format("OSError: [Errno 24] Too many open files: '/data/corpus/shard_{:05}.bin'",
                  400 + incident.fleet().Rank(slot)));
}

}  // namespace

FaultSpec ConfigLimitsFault() {
  return {
      .cause = CauseId("config.limits"),
      .part = ItsHost,
      .fate = JobFate::kDies,
      .reach = OnItsHost,
      .error_lines = ConfigLimitsErrorLines,
      .slurm = kExitOnException,
  };
}

}  // namespace walkdown::inline sim
