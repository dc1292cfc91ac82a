#include "resolve/attempts/failed_ranks.h"

#include <algorithm>
#include <map>
#include <set>

namespace walkdown::inline resolve {
namespace {

// A key that two ranks share, as the pids of two hosts may, tells neither.
template <typename Key>
class RanksBy {
 public:
  void Learn(const Key& key, int rank) {
    const auto [entry, added] = ranks_.try_emplace(key, rank);
    if (entry->second == rank) return;
    entry->second.reset();
    shared_ = true;
  }
  std::optional<int> Of(const Key& key) const {
    const auto found = ranks_.find(key);
    return found == ranks_.end() ? std::nullopt : found->second;
  }
  bool shared() const { return shared_; }

 private:
  std::map<Key, std::optional<int>> ranks_;
  bool shared_ = false;
};

class RankIndex {
 public:
  explicit RankIndex(bool tasks_are_ranks) {
    if (tasks_are_ranks) tasks_are_ranks_ = true;
  }

  void Learn(const Source& source) {
    for (const auto& [membership, subject, stamp, line] : source.said.memberships) {
      if (membership.size == world_ && membership.task) LearnTask(*membership.task, membership.rank);
    }
    for (const auto& [failure, subject, stamp, line] : source.said.failures) {
      if (!failure.rank) continue;
      if (failure.pid) by_pid_.Learn({source.number, failure.task, *failure.pid}, *failure.rank);
      if (failure.local_rank)
        by_local_rank_.Learn({source.number, failure.task, *failure.local_rank}, *failure.rank);
      // A task whose launcher reports a rank runs several.
      if (failure.task && failure.local_rank) tasks_are_launchers_ = true;
      if (failure.task) LearnTask(*failure.task, *failure.rank);
    }
  }

  void NoteWorld(int size) { world_ = std::max(world_, size); }

  std::optional<int> RankOf(const Source& source, const FailureDetail& failure) const {
    std::optional<int> rank =
        failure.pid ? by_pid_.Of({source.number, failure.task, *failure.pid}) : std::nullopt;
    if (!rank && failure.local_rank)
      rank = by_local_rank_.Of({source.number, failure.task, *failure.local_rank});
    if (rank || !failure.task || failure.local_rank || tasks_are_launchers_ || by_task_.shared()) return rank;
    return tasks_are_ranks_ == true ? failure.task : by_task_.Of(*failure.task);
  }

 private:
  using Key = std::tuple<std::uint32_t, std::optional<int>, int>;

  void LearnTask(int task, int rank) {
    by_task_.Learn(task, rank);
    if (task != 0 || rank != 0) tasks_are_ranks_ = tasks_are_ranks_.value_or(true) && task == rank;
  }

  int world_ = 0;
  RanksBy<Key> by_pid_;
  RanksBy<Key> by_local_rank_;
  RanksBy<int> by_task_;
  std::optional<bool> tasks_are_ranks_;
  bool tasks_are_launchers_ = false;
};

// A traceback with no prefix is the one rank's that exited with an error and said nothing under its own name.
// A crash message is likewise the one rank's that died of a signal.
void TieToExits(Observations& said) {
  std::set<int> spoke;
  for (const auto& [failure, subject, stamp, line] : said.failures) {
    if (failure.rank && failure.speaker == Speaker::kJob && failure.IsError()) spoke.insert(*failure.rank);
  }
  std::set<int> exited;
  std::set<int> crashed;
  for (const auto& [failure, subject, stamp, line] : said.failures) {
    if (!failure.rank || failure.speaker != Speaker::kLauncher || spoke.contains(*failure.rank)) continue;
    if (std::holds_alternative<Exit>(failure.how)) exited.insert(*failure.rank);
    if (failure.killed() != nullptr && failure.cause == "job.crash"_cause) crashed.insert(*failure.rank);
  }
  std::set<std::string_view> named_words;
  for (const auto& one : said.failures) {
    if (one.detail.rank) named_words.insert(one.detail.text);
  }
  for (auto& [failure, subject, stamp, line] : said.failures) {
    if (failure.rank || failure.local_rank || failure.pid || failure.speaker != Speaker::kJob ||
        failure.kind != MessageClass::kOrigin || named_words.contains(failure.text))
      continue;
    const std::set<int>& ranks = failure.exception() == nullptr && !crashed.empty() ? crashed : exited;
    if (ranks.size() == 1) failure.rank = *ranks.begin();
  }
}

}  // namespace

void FindRanksOfFailures(std::span<Source> sources, bool one_host, bool tasks_are_ranks) {
  RankIndex index(tasks_are_ranks);
  for (const Source& source : sources) {
    for (const auto& membership : source.said.memberships)
      index.NoteWorld(source.of_another_job ? 0 : membership.detail.size);
  }
  for (const Source& source : sources) {
    if (!source.of_another_job) index.Learn(source);
  }
  for (Source& source : sources) {
    if (source.of_another_job) continue;
    for (auto& [failure, subject, stamp, line] : source.said.failures) {
      if (!failure.rank) failure.rank = index.RankOf(source, failure);
      if (!failure.rank && failure.spawned && one_host) failure.rank = failure.local_rank;
    }
    TieToExits(source.said);
  }
}

}  // namespace walkdown::inline resolve
