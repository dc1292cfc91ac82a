// What a person may tell the pipeline. An order changes only the ledger: the next round acts on it.
#include <fmt/format.h>

#include <absl/cleanup/cleanup.h>
#include "remediate/plan_executor.h"

namespace walkdown::inline remediate {

Result<void> PlanExecutor::Obey(const Order& order, const RemediationPolicy& policy) {
  TRY(unwritten_ ? Load() : Result<void>());
  now_ = clock_();
  const auto& [verb, id, owner, comment, credential] = order;
  credential_ = credential;
  const absl::Cleanup obeyed = [this] { credential_.clear(); };
  const auto written = [&] { return unwritten_ ? std::unexpected(*unwritten_) : Result<void>(); };
  const auto refused = [&](std::string_view why) {
    return Failure(ErrorKind::kUsage, fmt::format("plan {} {}", order.plan, why));
  };
  if (verb == "reset-breaker") {
    if (!book_.tripped) return Failure(ErrorKind::kUsage, "the breaker is not tripped");
    book_.tripped.reset();
    book_.tripped_why.clear();
    Commit({{now_, 0, dry_run_, "", "breaker reset", comment, owner}}, {});
    return written();
  }

  const auto found = plans_.find(id);
  if (found == plans_.end()) {
    TRY_ASSIGN(const Plan ended, ledger_.ReadPlan(id));
    if (verb != "retry" || (ended.outcome != "expired" && ended.outcome != "stale"))
      return refused("has ended: " + ended.waiting);
    const auto same_host = [&](const auto& entry) {
      return entry.second.host() == ended.host() && entry.second.reached > Milestone::kDetected;
    };
    if (const auto other = std::ranges::find_if(plans_, same_host); other != plans_.end())
      return refused(fmt::format("has ended, and plan {} has its host", other->first));
    Plan& plan = plans_[id] = ended;
    plan.outcome.clear();
    plan.node.clear();
    plan.renewed = now_;
    Enter(plan, Phase::kPlanned, "renewed", comment, owner);
    return written();
  }

  Plan& plan = found->second;
  // Then a deed may be under way.
  if (plan.phase == Phase::kCordoning || plan.phase == Phase::kActing) {
    if (verb == "return" || verb == "retry")
      return refused(fmt::format("is {}; try again when that is over", ToString(plan.phase)));
  }
  if (verb == "approve") {
    if (plan.awaits.empty()) return refused("needs no approval now");
    plan.approved_until = now_ + policy.plan_expiry;
    plan.waiting.clear();
    Record(plan, "approved to " + plan.awaits, comment, owner);
  } else if (verb == "retry") {
    if (plan.phase != Phase::kEscalated) return refused("is neither escalated nor expired");
    Retest(plan, "retry", comment, owner);
  } else if (verb == "return") {
    if (!plan.cordoned) return refused("has cordoned nothing");
    if (plan.phase == Phase::kRecovering) repair_runner_.Excuse(plan, now_);
    plan.returned_by = owner;
    Enter(plan, Phase::kReturning, "return", comment, owner);
  } else {
    End(plan, "cancelled", plan.Holds() ? "its node stays out of service. " + comment : comment, owner);
    plans_.erase(found);
  }
  return written();
}

Result<void> PlanExecutor::EndAll(const std::string& why) {
  now_ = clock_();
  for (auto& [id, plan] : plans_) End(plan, "superseded", why);
  plans_.clear();
  return unwritten_ ? std::unexpected(*unwritten_) : Result<void>();
}

}  // namespace walkdown::inline remediate
