#include "runs/compare/earlier_runs.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "runs/compare/compare.h"

namespace walkdown::inline runs {
namespace {

// Bounds the work of one comparison. The middle of a long regression does not count.
constexpr std::size_t kLongestHistory = 1000;

Runs Newest(const Runs& runs, std::size_t count) {
  return {runs.end() - static_cast<std::ptrdiff_t>(std::min(runs.size(), count)), runs.end()};
}

// Of a long row of slow runs, only the start and the newest tell anything.
Runs Condensed(const Runs& runs) {
  Runs kept;
  std::size_t slow = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    slow = runs[i]->anomalous && !runs[i]->accepted ? slow + 1 : 0;
    if (slow <= kBaselineRuns || runs.size() - i <= kRecentRuns) kept.push_back(runs[i]);
  }
  return Newest(kept, kLongestHistory);
}

// A rerun of an older commit tests the machine. In the history it would look like a recovery.
Runs WithoutReruns(const Runs& runs) {
  Runs kept;
  std::set<std::string_view> commits;
  for (const TestRun* const run : runs) {
    const bool first = run->commit.empty() || commits.insert(run->commit).second;
    if (first || run->accepted || run->commit == kept.back()->commit) kept.push_back(run);
  }
  return kept;
}

Runs LikeRuns(const TestRun& run, std::span<const TestRun> all, const std::string& branch) {
  Runs like;
  for (const TestRun& other : all) {
    if (other.test == run.test && other.state == RunState::kPassed && other.start < run.start &&
        other.id != run.id && other.hardware == run.hardware && (branch.empty() || other.branch == branch))
      like.push_back(&other);
  }
  return WithoutReruns(like);
}

void AddUnlessSlowedByMachine(const Runs& like, Runs& history) {
  const double usual = UsualSeconds(like);
  std::ranges::copy_if(like, std::back_inserter(history), [&](const TestRun* one) {
    const double loss = one->seconds / usual - 1;
    return one->accepted || loss < CompareOptions().least_change ||
           SlowdownBy(MachineCauses(*one, like), Blame::kMachine) < kMostOfIt * loss;
  });
}

using Kind = std::pair<std::string, std::map<std::string, std::string>>;  // A test, and its hardware.

std::map<Kind, Runs> PassedByKind(std::span<const TestRun> all, const std::string& test) {
  std::map<Kind, Runs> kinds;
  for (const TestRun& run : all) {
    if (run.state == RunState::kPassed && (test.empty() || run.test == test))
      kinds[{run.test, run.hardware}].push_back(&run);
  }
  for (auto& [kind, runs] : kinds) runs = WithoutReruns(runs);
  return kinds;
}

}  // namespace

Runs HistoryOf(const TestRun& run, std::span<const TestRun> all, const std::string& branch) {
  Runs history;
  AddUnlessSlowedByMachine(Newest(LikeRuns(run, all, branch), kRecentRuns), history);
  return history;
}

Runs LongHistoryOf(const TestRun& run, std::span<const TestRun> all, const std::string& branch) {
  const Runs like = Condensed(LikeRuns(run, all, branch));
  Runs history;
  // Each run is held against those of its own time.
  for (auto from = like.begin(); from != like.end();) {
    const auto to = from + (like.end() - from - 1) % static_cast<std::ptrdiff_t>(kRecentRuns) + 1;
    AddUnlessSlowedByMachine({from, to}, history);
    from = to;
  }
  return history;
}

std::set<const TestRun*> NeededForHistory(std::span<const TestRun> all, const std::string& test) {
  std::set<const TestRun*> needed;
  for (const auto& [kind, runs] : test.empty() ? std::map<Kind, Runs>() : PassedByKind(all, test))
    std::ranges::copy(Condensed(runs), std::inserter(needed, needed.end()));
  return needed;
}

std::set<std::string> BaselinesOfRegressions(std::span<const TestRun> all, Time recently) {
  std::set<std::string> ids;
  for (const auto& [kind, runs] : PassedByKind(all, {})) {
    if (!runs.back()->anomalous || runs.back()->start < recently) continue;
    std::size_t good = 0;
    for (const TestRun* const run : std::views::reverse(runs)) {
      if (run->anomalous && !run->accepted) continue;
      ids.insert(run->id);
      if (++good == kBaselineRuns) break;
    }
  }
  return ids;
}

}  // namespace walkdown::inline runs
