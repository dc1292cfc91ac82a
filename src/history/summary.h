// All that `history` says, as one pure function of the rows.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <span>

#include "history/offenders.h"

namespace walkdown::inline history {

enum class GroupBy : std::uint8_t { kCause, kOwner, kUser, kAccount, kPartition, kHost };
inline constexpr auto kGroupings =
    std::to_array<std::string_view>({"cause", "owner", "user", "account", "partition", "host"});

// `name` is one of those.
inline GroupBy GroupingNamed(std::string_view name) {
  return static_cast<GroupBy>(std::ranges::find(kGroupings, name) - kGroupings.begin());
}

// In place of a cause or an owner.
inline constexpr std::string_view kNoCauseFound = "unexplained";
inline constexpr std::string_view kNoTrouble = "none";

struct HistoryQuestion {
  Interval window;
  GroupBy by = GroupBy::kCause;
  // Each that is set keeps only its attempts. Lemons are always judged by all.
  std::string user;
  std::string account;
  std::string partition;
  std::string host;  // A host list.
  std::string cause;
  CheckpointHabit habit;
};

struct AttemptGroup {
  std::string key;
  std::string_view owner;  // Of a cause.
  std::size_t attempts = 0;
  std::size_t failed = 0;
  GpuHours hours;
};

// The attempts with one cause and one error signature.
struct ErrorGroup {
  std::vector<const AttemptRow*> rows;
  std::size_t jobs = 0;
  std::size_t users = 0;
  std::size_t same_on_retry = 0;
  double lost_gpu_hours = 0;
};

struct SizeClass {
  std::size_t fewest_hosts = 0;
  std::size_t most_hosts = 0;
  std::size_t attempts = 0;
  double hours = 0;
  double host_hours = 0;
  std::size_t interruptions = 0;  // By faults of the cluster.
  // From the whole fleet's rate for a host. Empty when the fleet had no such fault.
  std::optional<Duration> expected_time_to_failure;
  std::optional<Duration> checkpoint_interval;
};

// The period in equal steps.
struct HistoryTimeline {
  struct Cell {
    std::uint32_t attempts = 0;  // That ran at any time in the step.
    std::uint32_t failed = 0;
  };

  Time from;
  Duration step{};
  std::size_t steps = 0;
  std::map<std::string, std::vector<double>> lost_by_cause;
  std::vector<std::pair<HostNumber, std::vector<Cell>>> hosts;  // Lemons, and those with the most failures.
};

// It refers to the history.
struct HistorySummary {
  const JobHistory& history;
  HistoryQuestion question;
  std::vector<const AttemptRow*> rows;  // That the filters keep.
  std::optional<Interval> period;
  std::size_t jobs = 0;
  std::size_t failed_jobs = 0;  // In their last attempt.
  std::size_t without_gpu_count = 0;
  AttemptGroup total;
  std::array<std::vector<AttemptGroup>, kGroupings.size()> groups;  // The most GPU-hours lost first.
  std::vector<ErrorGroup> errors;                                   // The most attempts first.
  absl::flat_hash_set<const AttemptRow*> same_on_retry;
  Suspicions suspicions;
  std::vector<SizeClass> sizes;
  HistoryTimeline timeline;

  const std::vector<AttemptGroup>& By(GroupBy by) const { return groups.at(static_cast<std::size_t>(by)); }
  GpuHours HoursOf(const AttemptRow& row) const {
    return GpuHoursOf(row, question.habit, question.window.from);
  }
  // Visits the attempts of each job, the first first.
  void ForEachJob(const std::function<void(std::span<const AttemptRow* const>)>& visit) const;
};

// Fails when the hosts are no host list, or the cause is unknown.
Result<void> CheckFilters(const HistoryQuestion& question);
HistorySummary SummariseHistory(const JobHistory& history, HistoryQuestion question);

}  // namespace walkdown::inline history
