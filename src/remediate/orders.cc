// What a person may tell the pipeline. An order changes only the ledger: the next round acts on it.
#include <fmt/format.h>

#include <absl/cleanup/cleanup.h>

#include "base/text.h"
#include "remediate/plan_executor.h"

namespace walkdown::inline remediate {
namespace {

std::unexpected<Error> Refused(const Order& order, std::string_view why) {
  return Failure(ErrorKind::kUsage, fmt::format("plan {} {}", order.plan, why));
}

}  // namespace

// An order that is in force already succeeds, and is not recorded again.
Result<void> PlanExecutor::Obey(const Order& order, const RemediationPolicy& policy) {
  TRY(unwritten_ ? Load() : Result<void>());
  now_ = clock_();
  credential_ = order.credential;
  const absl::Cleanup obeyed = [this] { credential_.clear(); };
  if (order.verb == "reset-breaker") {
    if (!book_.tripped) return Failure(ErrorKind::kUsage, "the breaker is not tripped");
    book_.tripped.reset();
    book_.tripped_why.clear();
    Commit({{now_, 0, dry_run_, "", "breaker reset", order.comment, order.owner}}, {});
  } else {
    const auto open = plans_.find(order.plan);
    TRY(open == plans_.end() ? ObeyForEnded(order) : ObeyForOpen(open->second, order, policy));
    std::erase_if(plans_, [](const auto& entry) { return entry.second.phase == Phase::kEnded; });
    NoteAbandoned();
  }
  return unwritten_ ? std::unexpected(*unwritten_) : Result<void>();
}

Result<void> PlanExecutor::ObeyForEnded(const Order& order) {
  TRY_ASSIGN(const Plan ended, ledger_.ReadPlan(order.plan));
  if (order.verb == "cancel" && ended.outcome == "cancelled") return {};
  if (order.verb == "return" && ended.back) return {};
  if (order.verb != "retry" || !ended.CanBeRenewed())
    return Refused(order,
                   "has ended: " + (ended.outcome == "cancelled" ? "it was cancelled" : ended.waiting));
  const auto same_host = [&](const auto& entry) {
    return entry.second.host() == ended.host() && entry.second.reached > Milestone::kDetected;
  };
  if (const auto other = std::ranges::find_if(plans_, same_host); other != plans_.end())
    return Refused(order, fmt::format("has ended, and plan {} has its host", other->first));
  Plan& plan = plans_[order.plan] = ended;
  plan.outcome.clear();
  plan.returned_by.clear();
  plan.renewed = now_;
  // One that was cancelled has left its hold on the node.
  if (!plan.cordoned) plan.node.clear();
  Enter(plan, plan.cordoned ? Phase::kDraining : Phase::kPlanned, "renewed", order.comment, order.owner);
  return {};
}

Result<void> PlanExecutor::ObeyForOpen(Plan& plan, const Order& order, const RemediationPolicy& policy) {
  const std::string& verb = order.verb;
  // Then a deed may be under way.
  if ((plan.phase == Phase::kCordoning || plan.phase == Phase::kActing) &&
      (verb == "return" || verb == "retry"))
    return Refused(order, fmt::format("is {}; try again when that is over", ToString(plan.phase)));
  if (verb == "approve") {
    if (plan.awaits.empty()) return Refused(order, "needs no approval now");
    if (!order.deed.empty() && order.deed != plan.awaits)
      return Refused(order, fmt::format("has gone on, and now needs approval to {}", plan.awaits));
    if (now_ < plan.approved_until) return {};
    plan.approved_until = now_ + policy.plan_expiry;
    plan.waiting.clear();
    Record(plan, "approved to " + plan.awaits, order.comment, order.owner);
  } else if (verb == "retry") {
    if (plan.phase != Phase::kEscalated) return Refused(order, "is under way, and needs no retry");
    Retest(plan, "retry", order.comment, order.owner);
  } else if (verb == "return") {
    if (!plan.cordoned) return Refused(order, "has cordoned nothing");
    if (plan.phase == Phase::kReturning && !plan.returned_by.empty()) return {};
    if (plan.phase == Phase::kRecovering) repair_runner_.Excuse(plan, now_);
    plan.returned_by = order.owner;
    Enter(plan, Phase::kReturning, "return", order.comment, order.owner);
  } else {
    End(plan, "cancelled",
        plan.Holds() ? std::string(Trim("its node stays out of service. " + order.comment)) : order.comment,
        order.owner);
  }
  return {};
}

Result<void> PlanExecutor::EndAll(const std::string& why) {
  now_ = clock_();
  for (auto& [id, plan] : plans_) End(plan, "superseded", why);
  plans_.clear();
  dealt_with_.clear();
  abandoned_.clear();
  return unwritten_ ? std::unexpected(*unwritten_) : Result<void>();
}

}  // namespace walkdown::inline remediate
