// The hard limits of this process, which a job shares when slurmd or its container started both.
//
//     Max locked memory         8388608              8388608              bytes
#include <fmt/format.h>

#include "base/environment.h"
#include "base/host_fs.h"
#include "base/text.h"
#include "check/host_state.h"

namespace walkdown::inline check {

void CheckLimits(const CheckOptions& options, bool has_rdma, Results& results) {
  // NCCL registers tens of MiB for each connection.
  constexpr double kLockedBytesForRdma = 1 << 30;
  constexpr double kUnlimited = 1e15;
  HostFs fs(options.root);
  Sink& sink = results.sink();
  sink.Property(results.host(), "kernel", KernelRelease(options.root), 0);
  const std::string table = fs.Text("proc/self/limits");
  if (table.empty()) {
    results.Note(NodeTest::kLimits, TestStatus::kUnavailable, "/proc/self/limits cannot be read");
    return;
  }
  for (const std::string_view name : {"locked memory", "open files"}) {
    const std::vector<std::string_view> limits =
        Words(Before(After(table, fmt::format("Max {}", name)), "\n"));
    if (limits.size() < 2) continue;
    const double hard = ParseDouble(limits[1]).value_or(kUnlimited);
    sink.Property(results.host(), fmt::format("{}{}", kLimitPrefix, name), fmt::format("{:.0f}", hard), 0);
    if (has_rdma && name == "locked memory" && hard < kLockedBytesForRdma)
      sink.Condition(results.host(), "config.limits"_cause, Weight::kWarning,
                     fmt::format("Max {} {}", name, limits[1]), 0,
                     "lets this process lock too little memory for RDMA");
  }
  results.Note(NodeTest::kLimits, TestStatus::kRan);
}

bool IsConfined() {
  // A scheduler's hook has the job's id, and no step.
  const auto has = [](const char* name) { return !EnvironmentVariable(name).empty(); };
  return has("SLURM_PROCID") || has("KUBERNETES_SERVICE_HOST") || has("NVIDIA_VISIBLE_DEVICES");
}

}  // namespace walkdown::inline check
