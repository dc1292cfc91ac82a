#pragma once

#include <atomic>
#include <mutex>

#include "base/log.h"
#include "remediate/dry_run_cluster.h"

namespace walkdown::inline remediate {

struct RemediationStatus {
  Arming arming;
  std::string trouble;  // Why the last round, or the last look at the scheduler, failed.
  std::string shortfall;
  std::size_t expected = 0;
  std::size_t covered = 0;
  std::optional<Headroom> headroom;  // Of the pipeline in force.
  std::array<Book, 2> books;         // The armed one, and the dry run's.
  std::vector<Plan> plans;           // The open ones.
  std::vector<Plan> abandoned;       // Those of the pipeline in force that ended while their fault stands.
  std::string reset_fails;           // Why a reset of the breaker would not hold.
};

// The ladder: runs the armed pipeline or the dry run, as a person has decided. Any thread may call.
class Remediator {
 public:
  // With no scheduler, the dry run takes the hosts that are heard, and nothing can be armed.
  Remediator(Ledger& ledger, FaultSource& fault_source, Scheduler* scheduler, RepairRunner& repair_runner,
             Clock clock, Log log);

  Result<void> Load();
  // Claims a shared ledger, and goes on from where it stands.
  Result<void> TakeOver(std::int64_t term);
  void Round(const RemediationPolicy& policy, const std::function<bool()>& go_on);
  // A step down never waits for a round, which then begins nothing more.
  Result<void> Arm(Stage stage, const Order& order, const RemediationPolicy& policy);
  Result<void> Obey(const Order& order, const RemediationPolicy& policy);
  // Never waits for a round.
  RemediationStatus Status();

 private:
  class HeardHosts;

  std::unique_lock<std::mutex> Interrupt();
  Result<void> Survey(const RemediationPolicy& policy);
  void Show(const RemediationPolicy* policy);
  Stage StageInForce();
  // With status_mutex_ held. Without a refusal, the stage is set.
  Result<void> RecordArming(Stage stage, const Order& order, const std::string& refusal);
  PlanExecutor& InForce() { return StageInForce() == Stage::kDryRun ? dry_run_cluster_.executor() : armed_; }

  Ledger& ledger_;
  FaultSource& fault_source_;
  std::unique_ptr<Scheduler> stand_in_;
  Scheduler& scheduler_;
  Clock clock_;
  Log log_;

  std::mutex mutex_;
  std::atomic<int> interruptions_ = 0;
  PlanExecutor armed_;
  DryRunCluster dry_run_cluster_;
  std::optional<Census> census_;
  Time surveyed_;
  std::string trouble_;

  std::mutex status_mutex_;
  RemediationStatus status_;  // Its arming is the one in force.
  std::int64_t steps_down_ = 0;
};

}  // namespace walkdown::inline remediate
