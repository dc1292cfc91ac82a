// The reset, the reboot and the load test that walkdown has of its own. Each is a run of this program.
#pragma once

#include <string>

#include "remediate/plan.h"
#include "schedulers/scheduler.h"

namespace walkdown::inline remediate {

// The action's hook, with its command filled in if it is one of those.
Hook HookFor(Action action, const RemediationPolicy& policy, const SchedulerNode& node);
// Empty when each of them can reach its nodes.
std::string WhyHooksCannotRun(const RemediationPolicy& policy);

}  // namespace walkdown::inline remediate
