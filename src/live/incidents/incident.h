#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/evidence/part_id.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline live {

// In place of a cause, for a job that died or slowed and shows none.
inline constexpr CauseId kUnexplained("unexplained");
// Older evidence is history that is being loaded. A Prometheus holds a backlog of two hours.
inline constexpr Duration kOldestNews = 6h;
// A fault that is back within this time is the same incident.
inline constexpr Duration kSameSpell = 30min;

// Someone's word on an incident, which lapses.
struct Claim {
  std::string owner;
  std::string comment;
  Time until;  // Time() when there is none.

  bool HoldsAt(Time time) const { return time < until; }
};

enum class IncidentChange : std::uint8_t {
  kOther,  // Only its words are known.
  kOpened,
  kBack,
  kNowHurts,
  kRevised,  // The detail is the cause and the part that it had.
  kSurer,
  kMoreEvidence,  // Only a verdict changes by it. The detail is what differs.
  kAlsoHurts,
  kCaughtUp,
  kResolved,
  kResolvedByHand,  // In these three, the detail is the person and their comment.
  kAcknowledged,
  kSilenced,
  kFeedback,  // The detail is the person, and what they said.
  kReopened,  // By a person, who is the detail.
};

struct IncidentEvent {
  Time time;
  IncidentChange kind{};
  std::string detail;
  std::optional<Time> until;  // Of a claim. Empty when it was taken back.
};

// "revised from rank.slow on rank/4471/3"
std::string ToString(const IncidentEvent& event);

// One of the verdicts that an incident has had.
struct VerdictRevision {
  std::int64_t number = 0;  // From 1.
  IncidentEvent why;
  std::string summary;
  std::string evidence;            // Its name among the DiagnosisBundles.
  std::set<std::string> findings;  // Enough of each to tell that the next verdict differs.
};

// In place of a true cause: nothing was wrong, or the catalogue has no name for what was.
inline constexpr CauseId kNothingWasWrong("none");
inline constexpr CauseId kUnlistedCause("other");

// What a person found the truth to be, beside what the incident said at the time.
struct Feedback {
  enum class Mark : std::uint8_t { kRight, kWrongPart, kWrongCause };

  CauseId actual_cause;
  PartId actual_part;  // Empty when they did not say.
  std::string owner;
  std::string comment;
  Time time;
  CauseId cause;
  Confidence confidence{};
  std::optional<std::int64_t> verdict;  // Its number.
  Mark mark{};
};

// One cause, for as long as it lasts. Its id stays when better evidence changes its part or its cause.
struct Incident {
  std::int64_t id = 0;
  std::int64_t revision = 0;  // Rises with each change that a receiver should hear of.
  bool root_cause = false;    // Else a warning: real, and hurting no work.
  CauseId cause;
  PartId part;
  std::set<PartId> aliases;  // Its other and earlier ids.
  std::string host;
  std::string job;
  std::set<std::string> jobs;  // All that it has hurt.
  std::string ci_run;
  std::string summary;
  Confidence confidence{};
  std::vector<std::string> drain;
  std::vector<std::string> victims;
  std::optional<Time> onset;
  Time opened;
  Time updated;
  Time back;  // When it last reopened, or else opened.
  Time told;  // When it last became graver, or was revised.
  Time evidence_to;
  std::optional<Time> resolved;
  bool resolved_by_hand = false;
  Claim acknowledged;
  Claim silenced;
  std::optional<Feedback> feedback;
  // Set for the warning that a part has failed again: the earlier incidents, and last the new one.
  std::vector<std::int64_t> repeats;
  std::vector<IncidentEvent> history;
  std::vector<VerdictRevision>
      verdicts;  // The oldest first. Empty for one that was stored before they were kept.

  std::string scope;              // The job whose diagnosis decides when it is over, or none.
  std::set<std::string> devices;  // What that diagnosis must read.
  std::optional<Time> clear_since;

  Role role() const { return root_cause ? Role::kRootCause : Role::kWarning; }
  bool IsUnexplained() const { return cause == kUnexplained; }
  bool IsFromOldData() const { return opened - evidence_to >= kOldestNews; }
  // A person may have been wrong to resolve it, so its signs are looked for a while longer.
  bool IsFollowedAt(Time now) const {
    return repeats.empty() &&
           (!resolved || (resolved_by_hand && now < std::max(*resolved, silenced.until) + kSameSpell));
  }
};

// Whether it names the part, something inside it, or the link that the part is an end of, or an end of it.
bool Concerns(const Incident& incident, const PartId& part);

// Adds to its history, and makes a revision that receivers hear of.
void Note(Incident& incident, IncidentEvent event);

}  // namespace walkdown::inline live
