// Runs walkdown on another node.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "config/remediation_policy.h"

namespace walkdown::inline schedulers {

enum class Launch : std::uint8_t { kSsh, kSrun, kKubernetes };
inline constexpr auto kLaunchNames = std::to_array<std::string_view>({"ssh", "srun", "kubernetes"});

struct NodeCommand {
  std::string node;
  std::vector<std::string> arguments;
  Duration deadline{};  // From its start on the node.
  bool as_root = false;
};

struct NodeLauncher {
  // Gives its output, and fails unless it exited with 0. Any thread may call.
  std::function<Result<std::string>(const NodeCommand&)> run;
  Duration time_to_start{};  // At most.
};

Result<NodeLauncher> MakeLauncher(Launch launch, const NodeProgram& program,
                                  const SchedulerSettings& kubernetes);
Result<NodeLauncher> KubernetesLauncher(const NodeProgram& program, const SchedulerSettings& kubernetes);

// One that no program takes for a flag, and no shell or URL for anything but a word.
Result<void> CheckNodeName(const std::string& name);

}  // namespace walkdown::inline schedulers
