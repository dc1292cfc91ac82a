#include "remediate/own_hooks.h"

#include <fmt/format.h>

#include <algorithm>

#include "process/own_program.h"

namespace walkdown::inline remediate {

Hook HookFor(Action action, const RemediationPolicy& policy, const SchedulerNode& node) {
  Hook hook = policy.hooks.at(action);
  if (!hook.via) return hook;
  hook.command = {OwnProgram(), "hook", std::string(ToString(action)), "--nodes", "{node}"};
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) hook.command.insert(hook.command.end(), {flag, value});
  };
  if (action == Action::kLoadTest) {
    hook.command = {OwnProgram(), "check", "--nodes", "{node}", "--level", "load", "--repaired"};
    add("--duration", fmt::format("{}ms", policy.load / 1ms));
    hook.timeout += policy.load;
  }
  if (action == Action::kReset) add("--gpu", "{gpu}");
  add("--program", policy.on_node.path);
  if (hook.via == HookRoute::kSsh || node.of_slurm) {
    add("--via", hook.via == HookRoute::kSsh ? "ssh" : "srun");
    return hook;
  }
  add("--via", "kubernetes");
  add("--image", policy.on_node.image);
  add("--namespace", policy.on_node.space);
  add("--runtime-class", policy.on_node.runtime_class);
  add("--kubeconfig", policy.scheduler.kubeconfig);
  add("--context", policy.scheduler.context);
  if (action == Action::kReboot) add("--boot", node.boot);
  return hook;
}

std::string WhyHooksCannotRun(const RemediationPolicy& policy) {
  if (!policy.hooks.contains(Action::kLoadTest))
    return "no node could return without remediation.hooks.load_test";
  const auto own = std::ranges::find(policy.hooks, HookRoute::kScheduler,
                                     [](const auto& entry) { return entry.second.via; });
  if (own == policy.hooks.end() || policy.scheduler.kind == SchedulerSettings::Kind::kSlurm ||
      !policy.on_node.image.empty())
    return {};
  return fmt::format(
      "walkdown's own {0} runs as a Job, and needs remediation.on_node.image; or give remediation.hooks.{0}",
      ToString(own->first));
}

}  // namespace walkdown::inline remediate
