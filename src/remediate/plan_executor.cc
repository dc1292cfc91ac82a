// The round, how faults become plans, and what every step has in common.
#include "remediate/plan_executor.h"

#include <fmt/format.h>

#include "base/text.h"

namespace walkdown::inline remediate {

Result<void> PlanExecutor::Load() {
  TRY_ASSIGN(Book book, ledger_.ReadBook(dry_run_));
  TRY_ASSIGN(std::vector<Plan> plans, ledger_.OpenPlans());
  book_ = std::move(book);
  plans_.clear();
  dealt_with_.clear();
  abandoned_.clear();
  for (const Plan& plan : plans) {
    if (plan.dry_run == dry_run_) plans_[plan.id] = plan;
  }
  unwritten_.reset();
  return {};
}

Result<void> PlanExecutor::Round(const RemediationPolicy& policy, Stage stage,
                                 const std::function<bool()>& go_on) {
  TRY(unwritten_ ? Load() : Result<void>());
  policy_ = &policy;
  stage_ = stage;
  go_on_ = go_on;
  wake_.reset();
  Look();
  const auto forgotten = [&](const Deed& deed) {
    return deed.time < now_ - std::max(policy.memory, policy.rate_window);
  };
  for (std::vector<Deed>* const deeds : {&book_.cordons, &book_.repairs, &book_.returns})
    std::erase_if(*deeds, forgotten);

  std::set<std::string> planned;
  for (const auto& [id, plan] : plans_) {
    for (const NodeFault& fault : plan.faults) planned.insert(fault.key);
  }
  for (const auto& [key, fault] : faults_) {
    if (stage != Stage::kDryRun && !planned.contains(key) && go_on()) Admit(fault);
  }
  bool any = false;
  for (auto& [id, plan] : plans_) any |= plan.reached > Milestone::kDetected || Publish(plan);

  Result<Census> census = any ? TakeCensus(scheduler_, fault_source_, policy) : Census();
  if (census) census_ = std::move(*census);
  for (const bool others_turn : {false, true}) {
    others_turn_ = others_turn;
    for (auto& [id, plan] : plans_) {
      if (!census || plan.reached == Milestone::kDetected || (others_turn && plan.phase != Phase::kDraining))
        continue;
      while (!unwritten_ && go_on() && Advance(plan)) continue;
    }
  }
  std::erase_if(plans_, [](const auto& entry) { return entry.second.phase == Phase::kEnded; });
  NoteAbandoned();
  if (unwritten_) return std::unexpected(*unwritten_);
  TRY(census);
  return {};
}

void PlanExecutor::Look() {
  now_ = clock_();
  faults_.clear();
  for (const NodeFault& fault : fault_source_.Faults()) faults_[fault.key] = fault;
}

void PlanExecutor::Admit(const NodeFault& fault) {
  const Result<std::optional<Dealing>> dealing = ledger_.DealtWith(fault.key, dry_run_);
  if (!dealing) return;
  if (const std::optional<Dealing>& last = *dealing;
      last && (!fault.posted || fault.told <= last->old_news_until)) {
    dealt_with_[fault.key] = last->plan;
    return;
  }
  dealt_with_.erase(fault.key);
  const std::int64_t id = ledger_.NewPlanId();
  Plan& plan = plans_[id] = {.id = id, .dry_run = dry_run_, .faults = {fault}, .opened = now_, .since = now_};
  plan.faults.front().detected = now_;
  ++book_.funnel.front();
  Record(plan, ToString(Milestone::kDetected),
         fmt::format("{}, from {}: {}", fault.cause, fault.source, fault.summary));
}

void PlanExecutor::NoteAbandoned() {
  std::erase_if(dealt_with_, [&](const auto& entry) { return !faults_.contains(entry.first); });
  const std::map<std::int64_t, Plan> known = std::exchange(abandoned_, {});
  for (const auto& [key, id] : dealt_with_) {
    const NodeFault& fault = faults_.at(key);
    if (!fault.spared.empty() || plans_.contains(id)) continue;
    const Result<Plan> plan = known.contains(id) ? known.at(id) : ledger_.ReadPlan(id);
    // A boot answers a report, while an incident that is open still stands.
    if (plan && plan->CanBeRenewed() && !(fault.posted && plan->outcome == "stale")) abandoned_[id] = *plan;
  }
}

bool PlanExecutor::Publish(Plan& plan) {
  NodeFault& fault = plan.faults.front();
  const auto current = faults_.find(fault.key);
  if (current == faults_.end())
    return End(plan, "spared", fault.spared.empty() ? "the fault is over" : fault.spared);
  const Time detected = fault.detected;
  fault = current->second;
  fault.detected = detected;
  if (!fault.spared.empty())
    return fault.posted && Passed(fault.told + policy_->plan_expiry) ? End(plan, "spared", fault.spared)
                                                                     : Wait(plan, fault.spared);

  const auto lead = std::ranges::find_if(plans_, [&](const auto& entry) {
    const Plan& other = entry.second;
    return other.reached > Milestone::kDetected && other.phase != Phase::kEnded &&
           other.host() == plan.host();
  });
  if (lead == plans_.end())
    return Enter(plan, Phase::kPlanned, Reach(plan, Milestone::kPublished),
                 "it calls for taking the host out of service");
  Plan& joined = lead->second;
  for (std::size_t i = 1; i <= static_cast<std::size_t>(joined.reached); ++i) ++book_.funnel.at(i);
  joined.faults.push_back(fault);
  plan.phase = Phase::kEnded;
  plan.since = now_;
  plan.outcome = "joined";
  plan.waiting = fmt::format("plan {} has its host", joined.id);
  Commit({{now_, plan.id, dry_run_, plan.host(), plan.outcome, plan.waiting},
          {now_, joined.id, dry_run_, plan.host(), "another fault", fault.cause + ": " + fault.summary}},
         {&plan, &joined});
  return false;
}

bool PlanExecutor::Advance(Plan& plan) {
  if (plan.phase == Phase::kEnded) return false;
  now_ = clock_();
  const auto found = census_.nodes.find(plan.host());
  CountedNode* const node = found == census_.nodes.end() ? nullptr : &found->second;
  return plan.phase <= Phase::kCordoning ? Consider(plan, node) : Tend(plan, node);
}

std::vector<const NodeFault*> PlanExecutor::Standing(const Plan& plan) const {
  std::vector<const NodeFault*> standing;
  for (const NodeFault& known : plan.faults) {
    const auto found = faults_.find(known.key);
    if (found == faults_.end()) continue;
    const NodeFault& fault = found->second;
    if (fault.spared.empty() && (!fault.posted || fault.told > plan.mended)) standing.push_back(&fault);
  }
  return standing;
}

std::optional<SchedulerNode> PlanExecutor::Recheck(Plan& plan) {
  const bool stood = Stands(plan);
  const Result<SchedulerNode> node = scheduler_.Find(plan.node);
  Look();
  if (!node) Wait(plan, node.error());
  // The next round sees what changed, and says so.
  if (!node || !go_on_() || Stands(plan) != stood || node->identity != plan.identity ||
      node->boot != plan.boot || (plan.cordoned ? !node->IsHeldUnder(plan.Mark()) : node->held))
    return std::nullopt;
  return *node;
}

bool PlanExecutor::Permits(Plan& plan, Stage needed, bool disruptive) {
  if (stage_ < needed) return Wait(plan, fmt::format("the {} stage is not armed", ToString(needed)));
  if (const std::string shortfall = census_.Shortfall(policy_->coverage); !shortfall.empty())
    return Wait(plan, "paused", shortfall);
  if (disruptive && book_.tripped) return Wait(plan, "the breaker is tripped", book_.tripped_why);
  return true;
}

bool PlanExecutor::Approved(Plan& plan, const std::string& deed) {
  if (!policy_->approve.contains(deed) || (plan.awaits == deed && now_ < plan.approved_until)) return true;
  plan.awaits = deed;
  plan.approved_until = {};
  return Wait(plan, fmt::format("it needs approval to {}", deed));
}

bool PlanExecutor::Passed(Time time) {
  if (now_ < time) wake_ = std::min(wake_.value_or(time), time);
  return now_ >= time;
}

bool PlanExecutor::Commit(std::vector<LedgerEntry> entries, std::vector<const Plan*> plans) {
  if (unwritten_) return false;
  for (LedgerEntry& entry : entries) entry.credential = credential_;
  const Result<void> done = ledger_.Commit({std::move(entries), std::move(plans), &book_, dry_run_});
  if (!done) unwritten_ = done.error();
  return done.has_value();
}

bool PlanExecutor::Record(Plan& plan, std::string_view what, const std::string& why,
                          const std::string& owner) {
  return Commit({{now_, plan.id, dry_run_, plan.host(), std::string(what), why, owner}}, {&plan});
}

bool PlanExecutor::Enter(Plan& plan, Phase phase, std::string_view what, const std::string& why,
                         const std::string& owner) {
  plan.phase = phase;
  plan.since = now_;
  plan.waiting = phase == Phase::kEnded || phase == Phase::kEscalated ? why : "";
  plan.awaits.clear();
  plan.clear_since.reset();
  return Record(plan, what, why, owner);
}

// What follows a colon is detail, which may differ in each round and is not worth an entry.
bool PlanExecutor::Wait(Plan& plan, const std::string& reason, const std::string& detail) {
  const std::string why = detail.empty() ? reason : reason + ": " + detail;
  const std::string before = std::exchange(plan.waiting, why);
  if (detail.empty() ? before != why : !before.starts_with(reason)) {
    Record(plan, "waiting", why);
  } else if (before != why) {
    Commit({}, {&plan});
  }
  return false;
}

bool PlanExecutor::Wait(Plan& plan, const Error& error) {
  return error.source.empty() ? Wait(plan, error.message) : Wait(plan, error.source, error.message);
}

bool PlanExecutor::End(Plan& plan, const std::string& outcome, const std::string& why,
                       const std::string& owner) {
  if (plan.phase == Phase::kActing || plan.phase == Phase::kRecovering) repair_runner_.Excuse(plan, now_);
  plan.outcome = outcome;
  for (const NodeFault& fault : plan.faults) dealt_with_[fault.key] = plan.id;
  if (plan.back) book_.returns.push_back({plan.id, plan.host(), now_});
  book_.outcomes[outcome] += std::ssize(plan.faults);
  for (const NodeFault& fault : plan.faults) {
    if (!plan.back) continue;
    RepairTimes& times = book_.repair_times[fault.fault_class];
    ++times.count;
    times.seconds += Seconds(*plan.back - fault.detected);
  }
  Enter(plan, Phase::kEnded, outcome, why, owner);
  return false;
}

std::string_view PlanExecutor::Reach(Plan& plan, Milestone milestone) {
  for (auto i = static_cast<std::size_t>(plan.reached) + 1; i <= static_cast<std::size_t>(milestone); ++i)
    book_.funnel.at(i) += std::ssize(plan.faults);
  plan.reached = std::max(plan.reached, milestone);
  return ToString(milestone);
}

}  // namespace walkdown::inline remediate
