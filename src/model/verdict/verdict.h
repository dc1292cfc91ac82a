#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/catalogue/cause.h"
#include "model/observations/records.h"

namespace walkdown::inline model {

enum class Outcome : std::uint8_t { kHealthy, kFault, kInconclusive };
// No finding is kDismissed: a consequence, or what is normal, is left out of a verdict.
enum class Role : std::uint8_t { kRootCause, kWarning, kDismissed };
enum class Confidence : std::uint8_t { kPossible, kLikely, kConfirmed };
// The steps of the walk-down, from the top.
enum class Layer : std::uint8_t {
  kSymptom,
  kCollective,
  kRank,
  kIdentity,
  kHost,
  kStorage,
  kGpu,
  kNvlink,
  kPcie,
  kNic,
  kPort,
  kOptic,
};

// What a suspect is held against.
enum class Aspect : std::uint8_t { kTime, kMechanism, kSize, kPlace, kCourse, kRivals };

std::string_view ToString(Aspect aspect);
std::string_view ToString(Outcome outcome);
std::string_view ToString(Role role);
std::string_view ToString(Confidence confidence);
std::string_view ToString(Layer layer);

struct Citation {
  Layer layer{};
  std::string text;
  std::string source;  // PATH[:LINE], or a query.
};

struct Hop {
  std::string part;
  Basis basis{};
};

// One reason for or against a suspect. What the evidence cannot tell has none.
struct Ground {
  Aspect aspect{};
  bool holds = false;
  std::string text;
};

// In fractions of the usual step time.
struct PaceAccount {
  double slowdown = 0;
  double unexplained = 0;  // What is left when each root cause has done the most that it can.
  std::optional<double> smallest_detectable;  // Had it lasted for half of the run.
};

struct Finding {
  Role role{};
  std::string why;  // It has that role.
  CauseId cause;
  std::string part;
  std::string headline;
  std::string quote;  // The error's own words.
  std::optional<std::string> suspect_end;
  Confidence confidence{};
  std::optional<Time> onset;
  bool jobs_word = false;     // It rests on the job's output, and not on what a host or a switch says.
  bool timed = false;         // It began when the symptom did.
  std::optional<Time> ended;  // Set when it has stopped, and the work goes on.
  std::vector<Hop> chain;
  std::vector<Citation> evidence;
  std::vector<std::string> victims;  // Host names.
  std::vector<Ground> grounds;
  std::optional<double> accounts_for;  // The most of PaceAccount::slowdown that it can have caused.
  // From its cause, so that a stored verdict reads the same under any catalogue.
  Owner owner = Owner::kUnknown;
  Rerun rerun = Rerun::kMayHelp;
  std::string confirm;
  std::string action;
};

struct CauseNote {
  CauseId cause;
  std::string text;
  Telemetry shown_by = Telemetry::kJobLog;
};

// One difference from a good run.
struct Change {
  std::string kind;  // version, setting, transport, topology or bandwidth.
  std::string what;
  std::string before;
  std::string after;
  std::string source;
};

// For a symptom with no cause.
struct NextStep {
  std::string missing;
  std::string command;  // Or the setting that would get it.
};

// kOther would be an origin, had no error that is believed more come with it.
enum class ErrorRole : std::uint8_t { kOrigin, kOther, kEcho, kCleanUp };

// Errors of one wording, among those with which the job ended.
struct ErrorNote {
  ErrorRole role{};
  std::string text;  // It and the next three are of the first.
  std::string part;
  std::optional<Time> time;
  std::string source;
  std::int64_t count = 1;
};

struct AttemptNote {
  int number = 0;
  CauseId cause;      // Empty when none shows.
  std::string quote;  // Empty when it ended without a word.
  std::string source;
  std::optional<Interval> span;  // In which it is seen to run.
};

// One of the site's rules that bore on a verdict.
struct RuleNote {
  std::string name;
  std::string where;  // PATH:LINE, or the part that it applied to.
};

// One of `check`'s tests, on the hosts where it went alike.
struct TestNote {
  std::string name;
  std::string status;  // One of kTestStatusNames.
  std::string hosts;   // A host list.
  std::string text;    // What it measured, or why it did not run.
};

struct Verdict {
  Outcome outcome = Outcome::kInconclusive;
  std::optional<std::string> job;
  std::optional<Interval> window;
  std::string summary;
  std::vector<Finding> findings;  // Root causes first.
  std::vector<Citation> symptoms;
  std::optional<PaceAccount> pace;  // Empty when nothing measured it.
  std::optional<NextStep> next_step;
  std::vector<ErrorNote> errors;  // In the order of their roles.
  int attempt = 1;
  std::optional<Interval> attempt_span;  // Set only beside other attempts.
  std::vector<AttemptNote> other_attempts;
  std::vector<std::string> drain;  // Host names, as in `blind`.
  std::vector<std::string> blind;
  std::vector<CauseNote> ruled_out;
  std::vector<CauseNote> not_checked;
  std::optional<std::vector<Change>> changes;  // Set when there is a baseline.
  std::vector<std::string> notes;
  std::vector<RuleNote> rules;
  std::vector<SourceReport> unread;  // The sources that were not read in full.
  std::vector<TestNote> tests;
};

}  // namespace walkdown::inline model
