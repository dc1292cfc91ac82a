#include "remediate/fence.h"

#include <tuple>

namespace walkdown::inline remediate {
namespace {

class FencedScheduler : public Scheduler {
 public:
  FencedScheduler(std::unique_ptr<Scheduler> own, Ledger& ledger) : own_(std::move(own)), ledger_(ledger) {}

  Result<std::vector<SchedulerNode>> Nodes() override { return own_->Nodes(); }
  Result<SchedulerNode> Find(const std::string& name) override { return own_->Find(name); }
  Result<std::vector<NodeWork>> WorkOn(const std::string& name) override { return own_->WorkOn(name); }

  Result<void> Cordon(const SchedulerNode& node, const std::string& note) override {
    const Result<void> held = ledger_.CheckClaim();
    return held ? own_->Cordon(node, note) : held;
  }
  Result<void> Uncordon(const SchedulerNode& node) override {
    const Result<void> held = ledger_.CheckClaim();
    return held ? own_->Uncordon(node) : held;
  }
  Result<void> HandOver(const SchedulerNode& node) override {
    TRY(ledger_.CheckClaim());
    return own_->HandOver(node);
  }
  Result<bool> Evict(const NodeWork& workload) override {
    TRY(ledger_.CheckClaim());
    return own_->Evict(workload);
  }

 private:
  std::unique_ptr<Scheduler> own_;
  Ledger& ledger_;
};

}  // namespace

std::unique_ptr<Scheduler> Fenced(std::unique_ptr<Scheduler> scheduler, Ledger& ledger) {
  return std::make_unique<FencedScheduler>(std::move(scheduler), ledger);
}

Result<void> FencedRepairRunner::Start(const Plan& plan, const Hook& hook) {
  TRY(ledger_.NoteStart(plan, now_() + hook.timeout));
  Result<void> started = own_.Start(plan, hook);
  // If the note stays, the action counts as lost, which is the safe side.
  if (!started && own_.Poll(plan).kind == TaskState::Kind::kNotStarted)
    std::ignore = ledger_.NoteStart(plan, std::nullopt);
  return started;
}

TaskState FencedRepairRunner::Poll(const Plan& plan) {
  using enum TaskState::Kind;
  if (TaskState own = own_.Poll(plan); own.kind != kNotStarted) return own;
  const Result<std::optional<Time>> deadline = ledger_.DeadlineOf(plan);
  if (deadline && !*deadline) return {kNotStarted};
  if (!deadline || now_() < *deadline) return {kRunning};
  return {kLost, "ran on another server, and its outcome is unknown"};
}

}  // namespace walkdown::inline remediate
