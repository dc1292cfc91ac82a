#pragma once

#include <span>

#include "runs/compare/history.h"

// What a rerun of a good commit says of a slow run. It meets the same neighbours as that run did, whatever
// they share, when it is on the same host just before or after it.
namespace walkdown::inline runs {

struct Reruns {
  // A good commit's rerun that was at least half as bad, and by how much it was worse.
  const TestRun* slow = nullptr;
  double worse = 0;
  // A good commit's rerun that did well between two slow runs of this commit.
  const TestRun* quick = nullptr;
};

// Whether a run of the baseline had its commit and its command.
bool WasGoodBefore(const TestRun& run, const Runs& baseline);
Reruns FindReruns(const TestRun& run, std::span<const TestRun> all, const FigureJudgement& worst);

}  // namespace walkdown::inline runs
