#include "diagnose/rules/wait_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace walkdown::inline diagnose {
namespace {

class WaitGraph {
 public:
  explicit WaitGraph(const std::vector<Recorder>& recorders) {
    for (const Recorder& recorder : recorders) by_rank_.emplace(recorder.rank, &recorder);
    for (const auto& [rank, recorder] : by_rank_) {
      for (const auto& [name, group] : recorder->groups) {
        if (group.pending) AddCollectiveWaits(*recorder, name, group, *group.pending);
        for (const int peer : group.pending_peers) AddTransferWait(*recorder, name, peer);
      }
    }
  }

  std::map<PartIndex, Fact> Awaited() const {
    std::set<int> candidates;
    for (const auto& [rank, fact] : awaited_) {
      if (!collective_waits_.contains(rank)) candidates.insert(rank);
    }
    std::map<PartIndex, Fact> culprits;
    for (const int rank : candidates) {
      // A pipeline stage that waits for a stuck one is late for its own groups through no fault of its own.
      const auto holds_it_up = [&](int other) {
        return other != rank && Reaches(rank, other) && !Reaches(other, rank);
      };
      if (std::ranges::none_of(candidates, holds_it_up) && std::ranges::none_of(missing_, holds_it_up))
        culprits.emplace(by_rank_.at(rank)->part, awaited_.at(rank));
    }
    return awaited_.empty() ? Laggards() : culprits;
  }

 private:
  // A stuck rank's dump may hold no entries. Its status is then under the id that its peers use for the
  // group.
  static std::optional<GroupProgress> Progress(const Recorder& recorder, const std::string& name,
                                               const GroupState& as_peer_sees_it) {
    const auto own = recorder.groups.find(name);
    const std::optional<int> id = own != recorder.groups.end() && own->second.local_id
                                      ? own->second.local_id
                                      : as_peer_sees_it.local_id;
    const auto found = id ? recorder.progress.find(*id) : recorder.progress.end();
    return found == recorder.progress.end() ? std::nullopt : std::optional(found->second);
  }

  static std::optional<std::int64_t> Enqueued(const Recorder& recorder, const std::string& name,
                                              const GroupState& as_peer_sees_it) {
    if (const auto own = recorder.groups.find(name); own != recorder.groups.end() && own->second.enqueued)
      return own->second.enqueued;
    const std::optional<GroupProgress> progress = Progress(recorder, name, as_peer_sees_it);
    return progress ? std::optional(progress->enqueued) : std::nullopt;
  }

  // The members that have not entered the pending collective, or left no dump. All who wait in it ask the
  // same question, so it is answered once.
  const std::vector<int>& Absentees(const std::string& name, const GroupState& group, std::int64_t pending) {
    const auto [entry, added] = absentees_.try_emplace({name, group.local_id, pending});
    Absence& absence = entry->second;
    if (!added && *absence.members == group.ranks) return absence.absent;
    absence = {.members = &group.ranks};
    std::ranges::copy_if(group.ranks, std::back_inserter(absence.absent), [&](int member) {
      const auto other = by_rank_.find(member);
      return other == by_rank_.end() || Enqueued(*other->second, name, group) < pending;
    });
    return absence.absent;
  }

  void AddCollectiveWaits(const Recorder& waiter, const std::string& name, const GroupState& group,
                          std::int64_t pending) {
    for (const int member : Absentees(name, group, pending)) {
      if (member == waiter.rank) continue;
      collective_waits_[waiter.rank].insert(member);
      const auto other = by_rank_.find(member);
      // Without a member's dump, this rank may be waiting for it. A missing dump accuses nobody.
      if (other == by_rank_.end()) missing_.insert(member);
      if (other == by_rank_.end() || awaited_.contains(member)) continue;
      const std::optional<std::int64_t> enqueued = Enqueued(*other->second, name, group);
      const std::string text = fmt::format(
          "rank {} {} of group {}, while rank {} waits in {} number {}", member,
          enqueued ? fmt::format("stopped after collective {}", *enqueued) : "entered no collective", name,
          waiter.rank, group.pending_name, pending);
      awaited_.emplace(member, Fact{Layer::kCollective, text, other->second->origin});
    }
  }

  void AddTransferWait(const Recorder& waiter, const std::string& name, int peer) {
    const auto other = by_rank_.find(peer);
    if (other == by_rank_.end()) {
      transfer_waits_[waiter.rank].insert(peer);
      missing_.insert(peer);
      return;
    }
    const auto& groups = other->second->groups;
    const auto own = groups.find(name);
    if (own != groups.end() && std::ranges::count(own->second.pending_peers, waiter.rank) > 0) return;
    transfer_waits_[waiter.rank].insert(peer);
    const auto busy = [](const auto& group) {
      return group.second.pending || !group.second.pending_peers.empty();
    };
    if (std::ranges::any_of(groups, busy)) return;
    const std::string text =
        fmt::format("rank {} has no operation under way, while rank {} waits to exchange data with it", peer,
                    waiter.rank);
    awaited_.try_emplace(peer, Fact{Layer::kCollective, text, other->second->origin});
  }

  bool Reaches(int from, int to) const {
    std::set<int> seen{from};
    for (std::vector<int> open{from}; !open.empty();) {
      const int rank = open.back();
      open.pop_back();
      for (const auto* const waits : {&collective_waits_, &transfer_waits_}) {
        const auto found = waits->find(rank);
        if (found == waits->end()) continue;
        std::ranges::copy_if(found->second, std::back_inserter(open),
                             [&](int next) { return seen.insert(next).second; });
      }
    }
    return seen.contains(to);
  }

  // A rank whose GPU faulted has enqueued as much as its peers. Only what it completed lags behind theirs.
  std::map<PartIndex, Fact> Laggards() const {
    // The watchdog notices completions a poll late, so a lag of one means nothing.
    constexpr std::int64_t kLeastLag = 2;
    std::map<PartIndex, Fact> laggards;
    for (const auto& [rank, recorder] : by_rank_) {
      for (const auto& [name, group] : recorder->groups) {
        const std::optional<GroupProgress> own =
            group.pending ? Progress(*recorder, name, group) : std::nullopt;
        if (!own || group.ranks.size() < 2) continue;
        const auto ahead = [&, &group_name = name, &state = group, self = rank](int member) {
          const auto other = by_rank_.find(member);
          const std::optional<GroupProgress> theirs =
              other == by_rank_.end() ? std::nullopt : Progress(*other->second, group_name, state);
          return member == self || (theirs && theirs->completed >= own->completed + kLeastLag);
        };
        if (!std::ranges::all_of(group.ranks, ahead)) continue;
        const std::string text = fmt::format(
            "rank {} completed collective {} of group {} and no more, while all its peers completed later "
            "ones",
            rank, own->completed, name);
        laggards.try_emplace(recorder->part, Fact{Layer::kCollective, text, recorder->origin});
      }
    }
    return laggards;
  }

  struct Absence {
    const std::vector<int>* members = nullptr;
    std::vector<int> absent;
  };

  std::map<int, const Recorder*> by_rank_;
  // By the group's name, its local id and the collective.
  std::map<std::tuple<std::string, std::optional<int>, std::int64_t>, Absence> absentees_;
  std::map<int, std::set<int>> collective_waits_;
  std::map<int, std::set<int>> transfer_waits_;
  std::map<int, Fact> awaited_;
  std::set<int> missing_;  // Ranks that may be waited for, and left no dump.
};

}  // namespace

std::map<PartIndex, Fact> FindAwaitedRanks(const std::vector<Recorder>& recorders) {
  return WaitGraph(recorders).Awaited();
}

}  // namespace walkdown::inline diagnose
