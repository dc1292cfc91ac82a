#pragma once

#include <set>
#include <span>
#include <string>

#include "runs/compare/history.h"

// Which runs a run is held against. `all` has the oldest first, and so has each result.
namespace walkdown::inline runs {

// The recent passed runs of its test on like hardware that began before it, without those that their machine
// slowed, and without the reruns of older commits.
Runs HistoryOf(const TestRun& run, std::span<const TestRun> all, const std::string& branch = {});
// The same, back to the baseline of a regression however old.
Runs LongHistoryOf(const TestRun& run, std::span<const TestRun> all, const std::string& branch = {});

// The runs of a test, on any hardware and branch, from which the long history of a new one is taken.
std::set<const TestRun*> NeededForHistory(std::span<const TestRun> all, const std::string& test);
// The ids of the last good runs of each test that has run since `recently`, and is still slower than they
// were.
std::set<std::string> BaselinesOfRegressions(std::span<const TestRun> all, Time recently);

}  // namespace walkdown::inline runs
