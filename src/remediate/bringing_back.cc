// From a cordoned node back to service.
#include <fmt/format.h>

#include "base/text.h"
#include "remediate/own_hooks.h"
#include "remediate/plan_executor.h"

namespace walkdown::inline remediate {
namespace {

bool Disrupts(Action action) { return action == Action::kReset || action == Action::kReboot; }

}  // namespace

bool PlanExecutor::Tend(Plan& plan, CountedNode* node) {
  if (node == nullptr) return End(plan, "replaced", "the scheduler no longer has the node");
  if (node->identity != plan.identity)
    return End(plan, "replaced", "another machine has the node's name now");
  if (!node->held) {
    if (plan.phase == Phase::kReturning) return Returned(plan);
    plan.back = now_;
    return End(plan, "returned_by_hand", "someone else has put the node back in service");
  }
  if (!node->IsHeldUnder(plan.Mark())) {
    if (stage_ == Stage::kDryRun) return Permits(plan, Stage::kCordon, false);
    if (const Result<void> done = scheduler_.HandOver(*node); !done) return Wait(plan, done.error());
    return End(plan, "taken_over", "someone else holds the node now");
  }
  if (node->boot != plan.boot && plan.phase != Phase::kActing && plan.phase != Phase::kRecovering) {
    plan.boot = node->boot;
    if (plan.returned_by.empty()) return Retest(plan, "rebooted", "someone else has booted the node");
  }
  switch (plan.phase) {
    case Phase::kDraining: return Drain(plan, *node);
    case Phase::kDeciding: return Decide(plan, *node);
    case Phase::kActing: return Follow(plan);
    case Phase::kRecovering: return Recover(plan, *node);
    case Phase::kSettling: return Settle(plan, *node);
    case Phase::kReturning: return Return(plan, *node);
    default: return false;
  }
}

bool PlanExecutor::Retest(Plan& plan, std::string_view what, const std::string& why,
                          const std::string& owner) {
  plan.mended = now_;
  plan.failure.clear();
  return Enter(plan, plan.reached < Milestone::kDrained ? Phase::kDraining : Phase::kDeciding, what, why,
               owner);
}

bool PlanExecutor::Fail(Plan& plan, const std::string& why) {
  plan.failure = why;
  return Enter(plan, Phase::kDeciding, "failed", why);
}

std::pair<Action, std::string> PlanExecutor::Choose(const Plan& plan, const CountedNode& node) const {
  const auto of_host = [&](const std::vector<Deed>& deeds) {
    return static_cast<std::uint64_t>(std::ranges::count(deeds, plan.host(), &Deed::host));
  };
  const std::string lately = FormatDuration(policy_->memory);
  if (of_host(book_.cordons) >= policy_->repeat_offender &&
      plan.actions.end() == std::ranges::find(plan.actions, Action::kTicket))
    return {Action::kTicket,
            fmt::format("a repeat offender: cordoned {} times within {}", of_host(book_.cordons), lately)};
  if (plan.failure.empty() && plan.mended)
    return {Action::kLoadTest, "it must work under load before it returns"};
  if (plan.failure.empty() && !Stands(plan))
    return {Action::kLoadTest, "the fault no longer shows, which an idle node cannot prove"};

  const std::string why = plan.failure.empty() ? "the fault stands" : plan.failure;
  if (of_host(book_.repairs) >= policy_->attempts)
    return {Action::kTicket,
            fmt::format("{}, after {} within {}", why, Count(of_host(book_.repairs), "repair"), lately)};
  Action action = std::ranges::max(plan.faults, {}, &NodeFault::remedy).remedy;
  const auto usable = [&](Action one) {
    const auto as_strong = [&](Action tried) { return tried >= one && tried <= Action::kTicket; };
    const auto other_gpu = [&](const NodeFault& fault) {
      return fault.gpu.empty() || fault.gpu != plan.faults.front().gpu;
    };
    return node.seen.heard && policy_->hooks.contains(one) && std::ranges::none_of(plan.actions, as_strong) &&
           (one != Action::kReset || std::ranges::none_of(plan.faults, other_gpu));
  };
  if (action == Action::kReset && !usable(action)) action = Action::kReboot;
  if (action == Action::kReboot && !usable(action)) action = Action::kTicket;
  return {action, why};
}

bool PlanExecutor::Decide(Plan& plan, const CountedNode& node) {
  if (!Permits(plan, Stage::kRepair, false) || !Passed(plan.not_before)) return false;
  // One that our own repair has left blind gets a ticket.
  if (!node.seen.heard && plan.failure.empty())
    return Wait(plan, "the host is blind: its GPU telemetry is not arriving");
  auto [action, why] = Choose(plan, node);
  if (action == Action::kLoadTest && !node.ready)
    return Wait(plan, "the scheduler has the node as not ready");

  if (action != Action::kLoadTest && plan.evidence.empty()) {
    const Result<std::string> saved = repair_runner_.SaveEvidence(plan);
    if (!saved) return Wait(plan, "its evidence cannot be saved", ToString(saved.error()));
    plan.evidence = *saved;
    return Record(plan, "evidence saved", *saved);
  }
  if (action != Action::kLoadTest && policy_->hooks.contains(Action::kCollect) &&
      std::ranges::count(plan.actions, Action::kCollect) == 0)
    return Begin(plan, Action::kCollect, "a repair would destroy the evidence on the node");
  if (Disrupts(action) && (!Permits(plan, Stage::kRepair, true) || !Approved(plan, "repair"))) return false;
  if (policy_->hooks.contains(action)) return Begin(plan, action, why);
  if (action == Action::kLoadTest) return Wait(plan, "no load test is configured");
  plan.actions.push_back(action);
  return Enter(plan, Phase::kEscalated, "escalated",
               "it needs a person, and no ticket hook is configured: " + why);
}

bool PlanExecutor::Begin(Plan& plan, Action action, const std::string& why) {
  // A pod may name its node, and so pass a cordon.
  const Result<std::vector<NodeWork>> work = scheduler_.WorkOn(plan.node);
  if (!work) return Wait(plan, work.error());
  if (!work->empty()) return Enter(plan, Phase::kDraining, "not empty", work->front().name + " runs on it");
  const std::optional<SchedulerNode> node = Recheck(plan);
  if (!node) return false;
  plan.actions.push_back(action);
  if (Disrupts(action)) book_.repairs.push_back({plan.id, plan.host(), now_});
  if (!Enter(plan, Phase::kActing, ToString(action), why)) return false;
  const Hook hook = HookFor(action, *policy_, *node);
  if (Disrupts(action)) repair_runner_.Excuse(plan, now_ + hook.timeout + policy_->recovery);
  if (const Result<void> started = repair_runner_.Start(plan, hook); !started) {
    plan.not_before = now_ + 5min;
    return Record(plan, "not started", ToString(started.error()));
  }
  return true;
}

bool PlanExecutor::Follow(Plan& plan) {
  using enum TaskState::Kind;
  const Action action = plan.actions.back();
  const auto [state, detail] = repair_runner_.Poll(plan);
  if (state == kRunning) return Wait(plan, fmt::format("its {} is running", ToString(action)));
  if (state == kNotStarted) {
    // It is decided anew, since time has passed.
    plan.actions.pop_back();
    if (const auto own = std::find_if(book_.repairs.rbegin(), book_.repairs.rend(),
                                      [&](const Deed& deed) { return deed.plan == plan.id; });
        Disrupts(action) && own != book_.repairs.rend())
      book_.repairs.erase(std::next(own).base());
    repair_runner_.Excuse(plan, now_);
    Enter(plan, Phase::kDeciding, "withdrawn", fmt::format("its {} never began", ToString(action)));
    return false;
  }
  const std::string told =
      fmt::format("its {} {}", ToString(action), state == kPassed ? "succeeded" : detail);
  switch (action) {
    case Action::kCollect: return Enter(plan, Phase::kDeciding, "collected", told);
    case Action::kTicket: return Enter(plan, Phase::kEscalated, "escalated", "it needs a person: " + told);
    case Action::kLoadTest:
      if (state == kLost) return Enter(plan, Phase::kDeciding, "untested", told);
      if (state == kFailed) return Fail(plan, told);
      // No reset or reboot would install a missing program.
      if (state == kInconclusive)
        return Enter(plan, Phase::kEscalated, "escalated", "it needs a person: " + told);
      plan.failure.clear();
      return Enter(plan, Phase::kSettling, "tested", told);
    default:
      // A reboot cuts the connection that asked for it, so only its boot id can tell.
      if (state != kFailed || (action == Action::kReboot && !plan.boot.empty()))
        return Enter(plan, Phase::kRecovering, "recovering", told);
      repair_runner_.Excuse(plan, now_);
      return Fail(plan, told);
  }
}

bool PlanExecutor::Recover(Plan& plan, const CountedNode& node) {
  const bool booted =
      plan.actions.back() != Action::kReboot ||
      (plan.boot.empty() ? node.seen.booted > plan.since : !node.boot.empty() && node.boot != plan.boot);
  const bool back = booted && node.ready && node.seen.heard;
  if (!back && !Passed(plan.since + policy_->recovery))
    return Wait(plan,
                booted ? "it is not ready yet, or its telemetry has not arrived" : "it has not yet booted");
  plan.boot = node.boot;
  repair_runner_.Excuse(plan, now_);
  if (back)
    return Retest(plan, "repaired", fmt::format("it is back from its {}", ToString(plan.actions.back())));
  return Fail(plan,
              fmt::format("it {} within {}", booted ? "did not become ready with telemetry" : "did not boot",
                          FormatDuration(policy_->recovery)));
}

bool PlanExecutor::Settle(Plan& plan, const CountedNode& node) {
  const bool stands = Stands(plan);
  if (stands && (plan.clear_since || Passed(plan.since + policy_->recovery)))
    return Fail(plan, plan.clear_since ? "the fault came back" : "the fault still stands");
  if (stands) return Wait(plan, "the fault has not yet cleared");
  if (!node.seen.heard || !node.ready) {
    plan.clear_since.reset();
    return Wait(plan, "it is not ready yet, or its telemetry has not arrived");
  }
  if (!plan.clear_since) plan.clear_since = now_;
  if (!Passed(*plan.clear_since + policy_->settle))
    return Wait(plan, "it must stay free of faults until " + Rfc3339(*plan.clear_since + policy_->settle));
  return Permits(plan, Stage::kRepair, false) &&
         Enter(plan, Phase::kReturning, Reach(plan, Milestone::kRemediated),
               "it passed its load test, and has had no fault for " + FormatDuration(policy_->settle));
}

bool PlanExecutor::Return(Plan& plan, CountedNode& node) {
  const bool ordered = !plan.returned_by.empty();
  if (!ordered && Stands(plan)) return Fail(plan, "the fault came back");
  if (!ordered && !Permits(plan, Stage::kRepair, false)) return false;
  if (stage_ == Stage::kDryRun) return Permits(plan, Stage::kCordon, false);
  const std::optional<SchedulerNode> fresh = Recheck(plan);
  if (!fresh) return false;
  if (const Result<void> done = scheduler_.Uncordon(*fresh); !done) return Wait(plan, done.error());
  node.held = false;
  return Returned(plan);
}

bool PlanExecutor::Returned(Plan& plan) {
  plan.back = now_;
  if (!plan.returned_by.empty())
    return End(plan, "returned_by_hand", "it is back in service, untested", plan.returned_by);
  return End(plan, std::string(Reach(plan, Milestone::kReturned)), "it is back in service");
}

}  // namespace walkdown::inline remediate
