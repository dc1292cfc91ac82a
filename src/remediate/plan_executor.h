#pragma once

#include <functional>

#include "remediate/census.h"
#include "remediate/ledger.h"

namespace walkdown::inline remediate {

// A person's word.
struct Order {
  std::string verb;  // approve, retry, return or cancel, with a plan; reset-breaker without.
  std::int64_t plan = 0;
  std::string owner;
  std::string comment;
  std::string credential;  // The token or the user that sent it.
  std::string deed;        // What an approval is meant for. Empty for whatever the plan waits for.
};

// Takes faults from detection back to service. Each deed is in the ledger before it is done, and whether it
// was done is then read from the scheduler or the repair runner, so a crash at any point repeats and skips
// nothing.
//
// The dry run is a second one of these, whose scheduler and repair runner only pretend. For one thread at a
// time.
class PlanExecutor {
 public:
  PlanExecutor(Ledger& ledger, FaultSource& fault_source, Scheduler& scheduler, RepairRunner& repair_runner,
               Clock clock, bool dry_run)
      : ledger_(ledger),
        fault_source_(fault_source),
        scheduler_(scheduler),
        repair_runner_(repair_runner),
        clock_(std::move(clock)),
        dry_run_(dry_run) {}

  Result<void> Load();
  // Moves each plan as far as it can go now, for as long as `go_on` holds.
  Result<void> Round(
      const RemediationPolicy& policy, Stage stage, const std::function<bool()>& go_on = [] { return true; });
  Result<void> Obey(const Order& order, const RemediationPolicy& policy);
  Result<void> EndAll(const std::string& why);

  const std::map<std::int64_t, Plan>& plans() const { return plans_; }
  // Those that have ended while a fault of theirs stands, and that could be tried again.
  const std::map<std::int64_t, Plan>& abandoned() const { return abandoned_; }
  const Book& book() const { return book_; }
  // Whether the last round saw a fault of the plan.
  bool Stands(const Plan& plan) const { return !Standing(plan).empty(); }
  // When time alone would next let a plan go on.
  std::optional<Time> wake() const { return wake_; }

 private:
  struct Hindrance {
    std::string reason;
    std::string detail;
  };

  // Each function that returns a bool says whether the plan may go on at once.

  // plan_executor.cc
  void Look();
  void Admit(const NodeFault& fault);
  void NoteAbandoned();
  bool Publish(Plan& plan);
  bool Advance(Plan& plan);
  std::vector<const NodeFault*> Standing(const Plan& plan) const;
  // Reads the node and the faults anew. Empty if either has changed since the plan was decided on, or if the
  // round was called off meanwhile.
  std::optional<SchedulerNode> Recheck(Plan& plan);
  bool Permits(Plan& plan, Stage needed, bool disruptive);
  bool Approved(Plan& plan, const std::string& deed);
  bool Passed(Time time);
  bool Record(Plan& plan, std::string_view what, const std::string& why, const std::string& owner = {});
  bool Enter(Plan& plan, Phase phase, std::string_view what, const std::string& why,
             const std::string& owner = {});
  // A new reason is recorded. A new detail is only shown.
  bool Wait(Plan& plan, const std::string& reason, const std::string& detail = {});
  bool Wait(Plan& plan, const Error& error);
  bool End(Plan& plan, const std::string& outcome, const std::string& why, const std::string& owner = {});
  std::string_view Reach(Plan& plan, Milestone milestone);
  bool Commit(std::vector<LedgerEntry> entries, std::vector<const Plan*> plans);

  // orders.cc
  Result<void> ObeyForEnded(const Order& order);
  Result<void> ObeyForOpen(Plan& plan, const Order& order, const RemediationPolicy& policy);

  // taking_out.cc
  bool Consider(Plan& plan, CountedNode* node);
  std::optional<Hindrance> Objection(const Plan& plan, const CountedNode& node);
  bool WithinLimits(Plan& plan, const CountedNode& node);
  bool Cordon(Plan& plan, CountedNode& node);
  bool Cordoned(Plan& plan);
  bool Drain(Plan& plan, const CountedNode& node);
  bool Evict(Plan& plan, const std::vector<NodeWork>& work);

  // bringing_back.cc
  bool Tend(Plan& plan, CountedNode* node);
  bool Decide(Plan& plan, const CountedNode& node);
  std::pair<Action, std::string> Choose(const Plan& plan, const CountedNode& node) const;
  bool Begin(Plan& plan, Action action, const std::string& why);
  bool Follow(Plan& plan);
  bool Recover(Plan& plan, const CountedNode& node);
  bool Settle(Plan& plan, const CountedNode& node);
  bool Return(Plan& plan, CountedNode& node);
  bool Returned(Plan& plan);
  bool Retest(Plan& plan, std::string_view what, const std::string& why, const std::string& owner = {});
  bool Fail(Plan& plan, const std::string& why);

  Ledger& ledger_;
  FaultSource& fault_source_;
  Scheduler& scheduler_;
  RepairRunner& repair_runner_;
  Clock clock_;
  bool dry_run_;

  Book book_;
  std::map<std::int64_t, Plan> plans_;
  std::map<std::int64_t, Plan> abandoned_;
  std::map<std::string, std::int64_t> dealt_with_;  // The ended plan of each fault that has no open one.
  // Memory is ahead of the ledger, so nothing is done until it has been loaded again.
  std::optional<Error> unwritten_;

  // Of the round under way.
  const RemediationPolicy* policy_ = nullptr;
  std::function<bool()> go_on_;
  Stage stage_{};
  Time now_;
  std::string credential_;  // Of the order that is being obeyed.
  std::map<std::string, NodeFault> faults_;
  Census census_;
  std::optional<Time> wake_;
  bool others_turn_ = false;  // The empty and low-priority nodes have had theirs.
};

}  // namespace walkdown::inline remediate
