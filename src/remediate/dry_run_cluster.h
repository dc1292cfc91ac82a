#pragma once

#include "remediate/plan_executor.h"

namespace walkdown::inline remediate {

// The dry run: the whole pipeline, on a cluster that is only read. It has no way to write, since it is given
// none. What it pretends is laid over what it reads.
class DryRunCluster : Scheduler, RepairRunner {
 public:
  struct Reader {
    std::function<Result<std::vector<SchedulerNode>>()> nodes;
    std::function<Result<std::vector<NodeWork>>(const std::string&)> work_on;
  };

  DryRunCluster(Ledger& ledger, FaultSource& fault_source, Reader reader, Clock clock)
      : reader_(std::move(reader)),
        clock_(clock),
        executor_(ledger, fault_source, *this, *this, std::move(clock), true) {}

  // Also plays the person who approves, resets the breaker and closes tickets.
  Result<void> Round(RemediationPolicy policy, const std::function<bool()>& go_on = [] { return true; });
  PlanExecutor& executor() { return executor_; }
  std::optional<Time> wake() const;

 private:
  Result<std::vector<SchedulerNode>> Nodes() override;
  Result<SchedulerNode> Find(const std::string& name) override;
  Result<std::vector<NodeWork>> WorkOn(const std::string& name) override;
  Result<void> Cordon(const SchedulerNode& node, const std::string& note) override;
  Result<void> Uncordon(const SchedulerNode&) override { return {}; }
  Result<bool> Evict(const NodeWork& workload) override;

  Result<std::string> SaveEvidence(const Plan&) override { return "nowhere, in a dry run"; }
  Result<void> Start(const Plan&, const Hook&) override { return {}; }
  TaskState Poll(const Plan& plan) override;
  void Excuse(const Plan&, Time) override {}

  void Pretend(SchedulerNode& node) const;
  bool Passed(Time time);

  Reader reader_;
  Clock clock_;
  PlanExecutor executor_;
  std::vector<SchedulerNode> read_;
  // By node: what ran there at its cordon. What came later would not have.
  std::map<std::string, std::set<std::string>> residents_;
  std::optional<Time> wake_;
};

}  // namespace walkdown::inline remediate
