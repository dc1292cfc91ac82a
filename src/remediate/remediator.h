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
  Result<void> Arm(Stage stage, const Order& order, const RemediationPolicy& policy);
  Result<void> Obey(const Order& order, const RemediationPolicy& policy);
  // Never waits for a round.
  RemediationStatus Status();

 private:
  class HeardHosts;

  std::unique_lock<std::mutex> Interrupt();
  Result<void> Survey(const RemediationPolicy& policy);
  void Show(const RemediationPolicy* policy);
  PlanExecutor& InForce() { return arming_.stage == Stage::kDryRun ? dry_run_cluster_.executor() : armed_; }

  Ledger& ledger_;
  FaultSource& fault_source_;
  std::unique_ptr<Scheduler> stand_in_;
  Scheduler& scheduler_;
  Clock clock_;
  Log log_;

  std::mutex mutex_;
  std::atomic<int> interruptions_ = 0;
  Arming arming_;
  PlanExecutor armed_;
  DryRunCluster dry_run_cluster_;
  std::optional<Census> census_;
  Time surveyed_;
  std::string trouble_;

  std::mutex status_mutex_;
  RemediationStatus status_;
};

}  // namespace walkdown::inline remediate
