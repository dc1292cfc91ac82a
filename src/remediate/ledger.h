#pragma once

#include <atomic>
#include <mutex>

#include "remediate/plan.h"
#include "store/state_store.h"

namespace walkdown::inline remediate {

// A report that a monitor made, as it stands.
struct HealthReport {
  NodeFault fault;
  std::set<std::string> entities;
  bool healthy = false;
};

struct Dealing {
  std::int64_t plan = 0;
  Time old_news_until;  // For a report of the fault.
};

// All or nothing.
struct LedgerChange {
  std::vector<LedgerEntry> entries;
  std::vector<const Plan*> plans;
  const Book* book = nullptr;
  bool dry_run = false;
  std::optional<Arming> arming;
};

// remediation.db. Any thread may call.
class Ledger {
 public:
  Result<void> Open(const std::string& path, bool fsync);
  // A ledger that servers share takes writes only from the last that claimed it, and a claim of an earlier
  // term than that fails.
  Result<void> Connect(const PostgresPlace& place);
  Result<void> Claim(std::int64_t term);
  Result<void> CheckClaim() { return Put({}); }
  std::int64_t NewPlanId() { return ++last_plan_; }
  Result<void> Commit(const LedgerChange& change);
  // Drops what ended before the time.
  Result<void> Age(Time before);

  Result<Arming> ReadArming();
  Result<Book> ReadBook(bool dry_run);
  // Each list has the newest first.
  Result<std::vector<Plan>> OpenPlans();
  Result<std::vector<Plan>> EndedPlans(Time since, std::int64_t limit = -1);
  Result<Plan> ReadPlan(std::int64_t id);
  // With no plan, everything.
  Result<std::vector<LedgerEntry>> History(std::optional<std::int64_t> plan, Time since,
                                           std::int64_t limit = -1);
  // Empty unless a plan that has ended had the fault.
  Result<std::optional<Dealing>> DealtWith(const std::string& fault, bool dry_run);

  // By when the hook of the plan's last action will have ended. Empty for one that was never started.
  Result<void> NoteStart(const Plan& plan, std::optional<Time> deadline);
  Result<std::optional<Time>> DeadlineOf(const Plan& plan);

  Result<std::map<std::string, HealthReport>> Reports();
  // An empty one is deleted.
  Result<void> KeepReports(const std::map<std::string, std::optional<HealthReport>>& reports);

 private:
  Result<void> ReadCounters();
  Result<void> Put(std::span<const Document> documents);

  StateStore store_;
  std::atomic<std::int64_t> term_ = 0;  // Zero for a ledger of one server.
  std::atomic<std::int64_t> last_plan_ = 0;
  std::mutex commit_mutex_;
  Time last_entry_;
};

}  // namespace walkdown::inline remediate
