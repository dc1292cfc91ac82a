#include "runs/compare/reruns.h"

#include <algorithm>

#include "runs/compare/run_causes.h"

namespace walkdown::inline runs {
namespace {

// Enough to check out and build another commit.
constexpr Duration kLongestGap = 1h;

bool Follows(const TestRun& later, const TestRun& earlier) {
  return later.start - earlier.start - FromSeconds(earlier.seconds) <= kLongestGap;
}

}  // namespace

bool WasGoodBefore(const TestRun& run, const Runs& baseline) {
  return !run.commit.empty() && std::ranges::any_of(baseline, [&](const TestRun* good) {
    return good->commit == run.commit && good->command_hash == run.command_hash && good->start < run.start;
  });
}

Reruns FindReruns(const TestRun& run, std::span<const TestRun> all, const FigureJudgement& worst) {
  Runs before;
  Runs after;
  for (const TestRun& other : all) {
    if (other.test == run.test && other.host == run.host && other.hardware == run.hardware &&
        other.state == RunState::kPassed && other.id != run.id)
      (other.start < run.start ? before : after).push_back(&other);
  }
  std::ranges::reverse(before);
  const auto is_slow = [&](const TestRun& one) {
    return WorseIn(worst, one) > std::max(worst.noticeable, kMostOfIt * worst.worse);
  };
  const auto adjoin = [](const TestRun& one, const TestRun& other) {
    return one.environment == other.environment &&
           (one.start < other.start ? Follows(other, one) : Follows(one, other));
  };
  Reruns reruns;
  for (const Runs* const side : {&before, &after}) {
    if (side->empty()) continue;
    const TestRun& rerun = *side->front();
    const std::optional<double> worse = WorseIn(worst, rerun);
    if (!worse || rerun.commit == run.commit || !adjoin(rerun, run) || !WasGoodBefore(rerun, worst.baseline))
      continue;
    if (is_slow(rerun)) return {.slow = &rerun, .worse = *worse};
    // A neighbour may have left since the slow run, but hardly left and come back again.
    const TestRun* const again = side->size() > 1 ? (*side)[1] : nullptr;
    if (*worse <= worst.noticeable && again != nullptr && again->commit == run.commit &&
        adjoin(*again, rerun) && is_slow(*again))
      reruns.quick = &rerun;
  }
  return reruns;
}

}  // namespace walkdown::inline runs
