#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/environment.h"
#include "base/host_list.h"
#include "base/text.h"
#include "check/fleet_check.h"
#include "cli/check_arguments.h"
#include "cli/host_name.h"

namespace walkdown::inline cli {

Result<CheckOptions> OptionsForOwnNode(const NodeArguments& where, const Console& console) {
  if (std::error_code ignored; !std::filesystem::is_directory(where.root, ignored))
    return Failure(ErrorKind::kUsage, "--root must be a folder", where.root);
  TRY_ASSIGN(std::string host, HostName(where.host));
  return CheckOptions{.host = std::move(host), .root = where.root, .now = console.now};
}

Result<std::vector<std::string>> NodesNamed(const NodeArguments& where) {
  Result<std::vector<std::string>> nodes = ExpandHostList(where.nodes);
  if (!nodes) return Failure(ErrorKind::kUsage, nodes.error().message, "--nodes");
  if (nodes->empty() || nodes->size() > kMostNodesChecked)
    return Failure(ErrorKind::kUsage,
                   fmt::format("expected 1 to {} nodes, found {}", kMostNodesChecked, nodes->size()),
                   "--nodes");
  std::set<std::string> hosts;
  for (const std::string& node : *nodes) {
    if (const Result<void> plain = CheckNodeName(node); !plain)
      return Failure(ErrorKind::kUsage, plain.error().message, "--nodes");
    if (!hosts.insert(ShortHostName(node)).second)
      return Failure(ErrorKind::kUsage, ShortHostName(node) + " is named twice", "--nodes");
  }
  return nodes;
}

Launch LaunchChosen(const NodeArguments& where) {
  if (!where.via.empty())
    return static_cast<Launch>(std::ranges::find(kLaunchNames, where.via) - kLaunchNames.begin());
  if (!where.program.image.empty()) return Launch::kKubernetes;
  return EnvironmentVariable("SLURM_JOB_ID").empty() ? Launch::kSsh : Launch::kSrun;
}

Result<NodeLauncher> LauncherChosen(const NodeArguments& where) {
  SchedulerSettings kubernetes = where.kubernetes;
  if (kubernetes.kubeconfig.empty()) kubernetes.kubeconfig = Before(EnvironmentVariable("KUBECONFIG"), ":");
  if (kubernetes.kubeconfig.empty() && EnvironmentVariable("KUBERNETES_SERVICE_HOST").empty())
    kubernetes.kubeconfig = EnvironmentVariable("HOME") + "/.kube/config";
  return MakeLauncher(LaunchChosen(where), where.program, kubernetes);
}

}  // namespace walkdown::inline cli
