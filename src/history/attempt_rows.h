// One row for each attempt of each job, whether it came from files, a scheduler or the server's store.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <deque>
#include <memory>

#include "model/observations/scheduling.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline history {

// The time of an attempt that its evidence shows to be lost.
struct LostTime {
  Duration hang{};
  Duration slowdown{};
  Duration start_up{};
  std::optional<Duration> since_checkpoint;  // Empty when the log shows no checkpoint.
};

// What the diagnosis of one attempt found. The attempts of which only a state is known share one.
struct AttemptResult {
  enum class PartIs : std::uint8_t { kNamed, kTheJob, kTheOnlyHost };

  CauseId cause;  // The first root cause. Empty when there is none.
  Owner owner = Owner::kUnknown;
  Rerun rerun = Rerun::kMayHelp;
  Confidence confidence{};
  PartIs part_is = PartIs::kNamed;
  std::string part;
  std::string host;  // Of the part.
  std::string quote;
  std::string source;
  bool troubled = false;  // It died, hung or slowed down.
  bool died = false;
  std::optional<int> gpus;  // That the evidence shows.
  LostTime lost;
  std::string problem;  // Why its log was not read in full.
};

using HostNumber = std::uint32_t;

// Its views are of JobHistory::Name.
struct AttemptRow {
  std::string job;
  std::string_view name;
  std::string_view user;
  std::string_view account;
  std::string_view partition;
  std::string_view state;
  std::vector<HostNumber> hosts;  // Sorted.
  std::optional<Time> start;
  Duration elapsed{};
  std::optional<int> gpus;
  int number = 1;  // A job's attempts follow each other, from 1.
  Ending ending = Ending::kNone;
  bool running = false;
  bool within_next = false;  // A launcher restarted it, and a later row holds its allocation.
  std::shared_ptr<const AttemptResult> result;

  std::optional<Time> End() const { return start ? std::optional(*start + elapsed) : std::nullopt; }
  bool Overlaps(const Interval& window) const {
    return !start || window.Overlaps({*start, *start + elapsed});
  }
  // It ended before its work was done, for whatever reason.
  bool EndedEarly() const { return ending > Ending::kCompleted || (ending == Ending::kNone && result->died); }
  // The same, and neither a person nor the scheduler's policy is the whole reason.
  bool Failed() const;
};

class JobHistory {
 public:
  JobHistory() = default;
  JobHistory(JobHistory&&) noexcept = default;
  JobHistory& operator=(JobHistory&&) noexcept = default;

  // A copy that lives as long as this does.
  std::string_view Name(std::string_view text) { return *names_.emplace(text).first; }
  HostNumber Host(std::string_view name);

  // As the scheduler spells them.
  const std::vector<std::string>& hosts() const { return hosts_; }
  // Without its domain, unless another host has the same short name.
  std::string HostPart(HostNumber host) const;
  // By the scheduler's name or the short one, in any case.
  std::optional<HostNumber> FindHost(std::string_view name) const;

  // Empty when there is no cause.
  std::string PartOf(const AttemptRow& row) const;
  // The host whose fault the diagnosis holds it to be.
  std::optional<HostNumber> BlamedHost(const AttemptRow& row) const;

  std::deque<AttemptRow> rows;
  std::vector<SourceReport> unread;  // Those that are no job's log.
  std::vector<std::string> notes;

 private:
  absl::node_hash_set<std::string> names_;
  std::vector<std::string> hosts_;
  absl::flat_hash_map<std::string, HostNumber> numbers_;
  absl::flat_hash_map<std::string, std::vector<HostNumber>> namesakes_;
};

// Whether a part of the cluster, and not the job, is at fault for all that can be told.
bool IsOfCluster(const AttemptResult& result);

// Drops the attempts outside the window. One that ended after it becomes one that still runs.
void KeepWindow(JobHistory& history, const Interval& window);

}  // namespace walkdown::inline history
