#include "remediate/remediator.h"

#include <fmt/format.h>

#include "remediate/own_hooks.h"

namespace walkdown::inline remediate {

class Remediator::HeardHosts : public Scheduler {
 public:
  explicit HeardHosts(FaultSource& fault_source) : fault_source_(fault_source) {}

  Result<std::vector<SchedulerNode>> Nodes() override {
    std::vector<SchedulerNode> nodes;
    for (const auto& [name, view] : fault_source_.Hosts()) nodes.push_back({.name = name, .has_gpus = true});
    return nodes;
  }
  Result<std::vector<NodeWork>> WorkOn(const std::string&) override { return {}; }
  Result<SchedulerNode> Find(const std::string&) override { return None(); }
  Result<void> Cordon(const SchedulerNode&, const std::string&) override { return None(); }
  Result<void> Uncordon(const SchedulerNode&) override { return None(); }
  Result<bool> Evict(const NodeWork&) override { return None(); }

  static std::unexpected<Error> None() {
    return Failure(ErrorKind::kUsage, "the configuration names no remediation.scheduler");
  }

 private:
  FaultSource& fault_source_;
};

Remediator::Remediator(Ledger& ledger, FaultSource& fault_source, Scheduler* scheduler,
                       RepairRunner& repair_runner, Clock clock, Log log)
    : ledger_(ledger),
      fault_source_(fault_source),
      stand_in_(scheduler == nullptr ? std::make_unique<HeardHosts>(fault_source) : nullptr),
      scheduler_(scheduler == nullptr ? *stand_in_ : *scheduler),
      clock_(std::move(clock)),
      log_(std::move(log)),
      armed_(ledger, fault_source, scheduler_, repair_runner, clock_, false),
      dry_run_cluster_(ledger, fault_source,
                       {[this] { return scheduler_.Nodes(); },
                        [this](const std::string& node) { return scheduler_.WorkOn(node); }},
                       clock_) {}

Result<void> Remediator::Load() {
  TRY(armed_.Load());
  TRY(dry_run_cluster_.executor().Load());
  {
    const std::scoped_lock lock(status_mutex_);
    TRY_ASSIGN(status_.arming, ledger_.ReadArming());
  }
  Show(nullptr);
  return {};
}

Result<void> Remediator::TakeOver(std::int64_t term) {
  const std::unique_lock lock = Interrupt();
  const Result<void> claimed = ledger_.Claim(term);
  return claimed ? Load() : claimed;
}

std::unique_lock<std::mutex> Remediator::Interrupt() {
  ++interruptions_;
  std::unique_lock lock(mutex_);
  --interruptions_;
  return lock;
}

Result<void> Remediator::Survey(const RemediationPolicy& policy) {
  census_.reset();
  TRY_ASSIGN(Census census, TakeCensus(scheduler_, fault_source_, policy));
  census_ = std::move(census);
  surveyed_ = clock_();
  return {};
}

void Remediator::Round(const RemediationPolicy& policy, const std::function<bool()>& go_on) {
  const std::scoped_lock lock(mutex_);
  const Stage stage = StageInForce();
  const auto undisturbed = [&] { return interruptions_ == 0 && StageInForce() == stage && go_on(); };
  const bool dry = stage == Stage::kDryRun;
  Result<void> done = dry ? dry_run_cluster_.Round(policy, undisturbed) : Result<void>();
  // Disarmed, it still notes what others do with the nodes that it holds.
  if (!dry || !armed_.plans().empty()) {
    const Result<void> moved =
        stand_in_ ? Result<void>(HeardHosts::None()) : armed_.Round(policy, stage, undisturbed);
    if (!moved) done = moved;
  }
  // Listing a large cluster is costly, and this list is only for show.
  if (!census_ || clock_() - surveyed_ >= 6 * policy.interval) {
    if (const Result<void> surveyed = Survey(policy); !surveyed) done = surveyed;
  }
  const std::string trouble = done ? "" : ToString(done.error());
  if (trouble.empty() != trouble_.empty())
    log_(done ? "remediation goes on" : "remediation stands still: " + trouble);
  trouble_ = trouble;
  Show(&policy);
}

Stage Remediator::StageInForce() {
  const std::scoped_lock lock(status_mutex_);
  return status_.arming.stage;
}

Result<void> Remediator::RecordArming(Stage stage, const Order& order, const std::string& refusal) {
  const Time now = clock_();
  const std::string what =
      fmt::format("{} {}", refusal.empty() ? "armed" : "refused to arm", ToString(stage));
  const Arming wanted{stage, order.owner, now};
  const Result<void> done =
      ledger_.Commit({.entries = {{now, 0, false, "", what, refusal.empty() ? order.comment : refusal,
                                   order.owner, order.credential}},
                      .arming = refusal.empty() ? std::optional(wanted) : std::nullopt});
  // A full disk must not keep a person from stopping it, at least until the next start.
  if ((done && refusal.empty()) || stage < status_.arming.stage) status_.arming = wanted;
  log_(fmt::format("remediation: {}, by {} ({})", what, order.owner, order.credential));
  return refusal.empty() ? done : Failure(ErrorKind::kUsage, "arming is refused: " + refusal);
}

Result<void> Remediator::Arm(Stage stage, const Order& order, const RemediationPolicy& policy) {
  std::unique_lock status_lock(status_mutex_);
  if (stage <= status_.arming.stage) {
    ++steps_down_;
    const Result<Arming> stored = stage == status_.arming.stage ? ledger_.ReadArming() : Arming();
    if (stored && stored->stage == stage && stored->owner == order.owner) return {};
    return RecordArming(stage, order, {});
  }
  const std::int64_t steps_down = steps_down_;
  status_lock.unlock();

  const std::unique_lock lock = Interrupt();
  std::string refusal = [&]() -> std::string {
    if (stand_in_) return HeardHosts::None().error().message;
    if (std::string why = WhyHooksCannotRun(policy); stage == Stage::kRepair && !why.empty()) return why;
    const Result<void> surveyed = Survey(policy);
    return surveyed ? census_->Shortfall(policy.coverage) : ToString(surveyed.error());
  }();
  status_lock.lock();
  if (stage == status_.arming.stage) return {};
  if (steps_down != steps_down_) refusal = "a lower stage was ordered while this order waited";
  Result<void> done = RecordArming(stage, order, refusal);
  status_lock.unlock();
  if (done) done = dry_run_cluster_.executor().EndAll("the pipeline was armed");
  Show(&policy);
  return done;
}

Result<void> Remediator::Obey(const Order& order, const RemediationPolicy& policy) {
  const std::unique_lock lock = Interrupt();
  TRY_ASSIGN(const Plan plan, order.plan == 0 ? Plan() : ledger_.ReadPlan(order.plan));
  if (plan.dry_run)
    return Failure(ErrorKind::kUsage,
                   fmt::format("plan {} is the dry run's, which takes no orders", order.plan));
  if (order.plan == 0 && Survey(policy) && census_) {
    const std::string why =
        WhyResetCannotHold(*census_, InForce().book(), InForce().plans(), policy, clock_());
    if (!why.empty()) return Failure(ErrorKind::kUsage, "the breaker stays tripped, since " + why);
  }
  Result<void> done = (order.plan == 0 ? InForce() : armed_).Obey(order, policy);
  Show(&policy);
  return done;
}

void Remediator::Show(const RemediationPolicy* policy) {
  RemediationStatus status{.trouble = trouble_, .books = {armed_.book(), dry_run_cluster_.executor().book()}};
  for (const PlanExecutor* const executor : {&armed_, &dry_run_cluster_.executor()}) {
    for (const auto& [id, plan] : executor->plans()) status.plans.push_back(plan);
  }
  for (const auto& [id, plan] : InForce().abandoned()) status.abandoned.push_back(plan);
  if (census_ && policy != nullptr) {
    status.reset_fails = WhyResetCannotHold(*census_, InForce().book(), InForce().plans(), *policy, clock_());
    status.shortfall = census_->Shortfall(policy->coverage);
    status.expected = census_->expected;
    status.covered = census_->expected - census_->blind.size();
    status.headroom = HeadroomOf("", *census_, InForce().book(), InForce().plans(), *policy, clock_());
  }
  const std::scoped_lock lock(status_mutex_);
  status.arming = status_.arming;
  status_ = std::move(status);
}

RemediationStatus Remediator::Status() {
  const std::scoped_lock lock(status_mutex_);
  return status_;
}

}  // namespace walkdown::inline remediate
