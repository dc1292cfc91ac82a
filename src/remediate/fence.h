#pragma once

#include <memory>

#include "remediate/ledger.h"
#include "remediate/surroundings.h"

// Where several servers share a ledger, these keep one that has been replaced from acting, and its successor
// from doing a thing again.
namespace walkdown::inline remediate {

// It asks the ledger before each write.
std::unique_ptr<Scheduler> Fenced(std::unique_ptr<Scheduler> scheduler, Ledger& ledger);

// A hook's outcome stays on the server that ran it. Any other takes it to be running until its timeout, and
// then to be lost.
class FencedRepairRunner : public RepairRunner {
 public:
  FencedRepairRunner(RepairRunner& own, Ledger& ledger, Clock now)
      : own_(own), ledger_(ledger), now_(std::move(now)) {}

  Result<std::string> SaveEvidence(const Plan& plan) override { return own_.SaveEvidence(plan); }
  Result<void> Start(const Plan& plan, const Hook& hook) override;
  TaskState Poll(const Plan& plan) override;
  void Excuse(const Plan& plan, Time until) override { own_.Excuse(plan, until); }

 private:
  RepairRunner& own_;
  Ledger& ledger_;
  Clock now_;
};

}  // namespace walkdown::inline remediate
