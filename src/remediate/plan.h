#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/remediation_policy.h"

// What the ledger holds. The enums are stored as numbers, so they only ever grow at the end.
namespace walkdown::inline remediate {

enum class Stage : std::uint8_t { kDryRun, kCordon, kDrain, kRepair };
inline constexpr auto kStageNames = std::to_array<std::string_view>({"dry-run", "cordon", "drain", "repair"});

enum class Milestone : std::uint8_t {
  kDetected,
  kPublished,
  kReceived,
  kProcessed,
  kCordoned,
  kDrained,
  kRemediated,
  kReturned
};
inline constexpr auto kMilestoneNames = std::to_array<std::string_view>(
    {"detected", "published", "received", "processed", "cordoned", "drained", "remediated", "returned"});
using Funnel = std::array<std::int64_t, kMilestoneNames.size()>;

// In kCordoning, kActing and kReturning, the intent is in the ledger and the deed may or may not have
// followed.
enum class Phase : std::uint8_t {
  kPlanned,
  kCordoning,
  kDraining,
  kDeciding,
  kActing,
  kRecovering,
  kSettling,
  kEscalated,
  kReturning,
  kEnded,
};
inline constexpr auto kPhaseNames =
    std::to_array<std::string_view>({"planned", "cordoning", "draining", "deciding", "acting", "recovering",
                                     "settling", "escalated", "returning", "ended"});

inline std::string_view ToString(Stage stage) { return kStageNames.at(static_cast<std::size_t>(stage)); }
inline std::string_view ToString(Milestone one) { return kMilestoneNames.at(static_cast<std::size_t>(one)); }
inline std::string_view ToString(Phase phase) { return kPhaseNames.at(static_cast<std::size_t>(phase)); }

inline constexpr auto kFaultClasses =
    std::to_array<std::string_view>({"xid", "ecc", "thermal", "fabric", "other"});

// A root cause of ours, or another monitor's report.
struct NodeFault {
  std::string key;  // One for each spell of it.
  std::string source;
  std::int64_t incident = 0;
  std::string host;
  std::string part;
  std::string gpu;  // A UUID.
  std::string cause;
  std::string fault_class = "other";
  std::string summary;
  std::string spared;  // Why it is no reason to touch the host. Empty if it is one.
  Action remedy = Action::kTicket;
  bool fatal = false;  // Else the work goes on, and is worth more than the repair.
  // An incident stands while it is open. A report only says how things were when it was made.
  bool posted = false;
  Time onset;
  Time told;  // When it was last news.
  Time detected;
};

// What becomes of one host. Further faults of the host join it.
struct Plan {
  std::int64_t id = 0;
  bool dry_run = false;
  std::vector<NodeFault> faults;
  Time opened;
  Milestone reached = Milestone::kDetected;
  Phase phase = Phase::kPlanned;
  Time since;             // Of the phase.
  std::string waiting;    // Why it goes no further; once it has ended, why it did.
  bool evicting = false;  // It has stopped letting its work finish.
  std::string outcome;

  std::string node;  // These three are the scheduler's.
  std::string identity;
  std::string boot;

  std::string awaits;  // An approval of this.
  Time approved_until;
  Time renewed;  // By a person, so that it has not expired.
  Time not_before;

  std::optional<Time> held_by_others;  // When that was last seen.
  std::optional<Time> cordoned;
  std::optional<Time> mended;  // Earlier reports no longer count.
  std::optional<Time> clear_since;
  std::optional<Time> back;  // In service.
  std::vector<Action> actions;
  std::string failure;  // Of the last repair or load test.
  std::string evidence;
  std::string returned_by;

  const std::string& host() const { return faults.front().host; }
  // Starts the note on its node.
  std::string Mark() const { return "walkdown plan " + std::to_string(id) + " of " + Rfc3339(opened); }
  // It ended before its fault was dealt with.
  bool CanBeRenewed() const { return outcome == "expired" || outcome == "stale" || outcome == "cancelled"; }
  bool Holds() const { return phase > Phase::kPlanned && phase != Phase::kEnded; }
};

// When a plan did something to a host.
struct Deed {
  std::int64_t plan = 0;
  std::string host;
  Time time;
};

struct RepairTimes {
  std::int64_t count = 0;
  double seconds = 0;
};

// What outlasts plans. The dry run has one of its own.
struct Book {
  std::optional<Time> tripped;
  std::string tripped_why;
  std::int64_t trips = 0;
  std::vector<Deed> cordons;
  std::vector<Deed> repairs;
  std::vector<Deed> returns;
  Funnel funnel{};
  std::map<std::string, RepairTimes> repair_times;  // By fault class.
  std::map<std::string, std::int64_t> outcomes;     // Of faults.
};

// One line of the history.
struct LedgerEntry {
  Time time;
  std::int64_t plan = 0;  // 0 for what concerns them all.
  bool dry_run = false;
  std::string host;
  std::string what;
  std::string why;
  std::string owner;  // Empty unless a person did it.
  std::string credential;
  bool trips_breaker = false;
};

struct Arming {
  Stage stage = Stage::kDryRun;
  std::string owner;
  std::optional<Time> since;
};

}  // namespace walkdown::inline remediate
