#include "remediate/dry_run_cluster.h"
#include <algorithm>

namespace walkdown::inline remediate {
namespace {

// Assumptions, which docs/remediation.md states.
constexpr Duration kPersonTakes = 1h;

Duration TimeFor(Action action) {
  switch (action) {
    case Action::kReset: return 1min;
    case Action::kReboot: return 10min;
    case Action::kLoadTest: return 15min;
    default: return 0s;
  }
}

}  // namespace

Result<void> DryRunCluster::Round(RemediationPolicy policy, const std::function<bool()>& go_on) {
  // Before any hook is written, the question is what they all would do.
  if (std::ranges::all_of(policy.hooks, [](const auto& entry) {
        return entry.first == Action::kLoadTest && entry.second.via;
      }))
    policy.hooks = {{Action::kReset, {}}, {Action::kReboot, {}}, {Action::kTicket, {}}};
  policy.hooks.try_emplace(Action::kLoadTest);
  wake_.reset();
  TRY(executor_.Round(policy, Stage::kRepair, go_on));

  std::vector<Order> orders;
  if (const std::optional<Time> tripped = executor_.book().tripped;
      tripped && Passed(*tripped + kPersonTakes))
    orders.push_back({"reset-breaker"});
  for (const auto& [id, plan] : executor_.plans()) {
    if (!plan.awaits.empty() && plan.approved_until < clock_()) orders.push_back({"approve", id});
    if (plan.phase == Phase::kEscalated && !executor_.Stands(plan) && Passed(plan.since + kPersonTakes))
      orders.push_back({"retry", id});
  }
  for (Order& order : orders) {
    order.comment = "a person is assumed to do this";
    TRY(executor_.Obey(order, policy));
    Passed(clock_() + policy.interval);
  }
  return {};
}

std::optional<Time> DryRunCluster::wake() const {
  const std::optional<Time> other = executor_.wake();
  return wake_ && other ? std::min(wake_, other) : std::max(wake_, other);
}

bool DryRunCluster::Passed(Time time) {
  const bool passed = clock_() >= time;
  if (!passed) wake_ = std::min(wake_.value_or(time), time);
  return passed;
}

// All of it follows from the plans, and so survives a restart.
void DryRunCluster::Pretend(SchedulerNode& node) const {
  if (node.boot.empty()) node.boot = "unknown";
  for (const auto& [id, plan] : executor_.plans()) {
    if (plan.node != node.name || !plan.cordoned || !plan.Holds()) continue;
    node.held = true;
    node.foreign = false;
    node.note = plan.Mark();
    if (std::ranges::count(plan.actions, Action::kReboot) > 0) node.boot += ", rebooted";
  }
}

Result<std::vector<SchedulerNode>> DryRunCluster::Nodes() {
  Result<std::vector<SchedulerNode>> nodes = reader_.nodes();
  if (!nodes) return nodes;
  read_ = *nodes;
  for (SchedulerNode& node : *nodes) Pretend(node);
  return nodes;
}

Result<SchedulerNode> DryRunCluster::Find(const std::string& name) {
  const auto found = std::ranges::find(read_, name, &SchedulerNode::name);
  if (found == read_.end()) return Failure(ErrorKind::kNotFound, "there is no node " + name);
  SchedulerNode node = *found;
  Pretend(node);
  return node;
}

Result<std::vector<NodeWork>> DryRunCluster::WorkOn(const std::string& name) {
  Result<std::vector<NodeWork>> work = reader_.work_on(name);
  if (!work) return work;
  const auto [residents, first] = residents_.try_emplace(name);
  for (const NodeWork& one : *work) {
    if (first) residents->second.insert(one.identity);
  }
  std::erase_if(
      *work, [&, &known = residents->second](const NodeWork& one) { return !known.contains(one.identity); });
  return work;
}

Result<void> DryRunCluster::Cordon(const SchedulerNode& node, const std::string&) {
  residents_.erase(node.name);
  return {};
}

Result<bool> DryRunCluster::Evict(const NodeWork& workload) {
  for (auto& [node, residents] : residents_) residents.erase(workload.identity);
  return true;
}

TaskState DryRunCluster::Poll(const Plan& plan) {
  if (!Passed(plan.since + TimeFor(plan.actions.back()))) return {TaskState::Kind::kRunning};
  if (plan.actions.back() == Action::kLoadTest && executor_.Stands(plan))
    return {TaskState::Kind::kFailed, "is assumed to fail while the fault stands"};
  return {TaskState::Kind::kPassed};
}

}  // namespace walkdown::inline remediate
