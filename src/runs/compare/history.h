#pragma once

#include <span>
#include <string>
#include <vector>

#include "runs/test_run.h"

// Whether a figure is worse than its history, allowing for noise.
namespace walkdown::inline runs {

using Runs = std::vector<const TestRun*>;

// The figure that every run has, and the one that is judged when a test gives none of its own.
inline constexpr const char* kWallTime = "wall time";
inline constexpr std::size_t kFewestRuns = 3;
inline constexpr std::size_t kBaselineRuns = 30;
// What the machine usually does is learned from this many.
inline constexpr std::size_t kRecentRuns = 100;

// Those of its own that have a direction, or else its wall time.
std::map<std::string, TestFigure> JudgedFigures(const TestRun& run);

struct FigureJudgement {
  std::string name;
  TestFigure figure;
  double usual = 0;
  double worse = 0;       // As a share of the usual cost. It is negative for a better one.
  double noticeable = 0;  // The least that would have counted.
  double spread = 0;      // Of the baseline, before the least change is allowed for.
  bool regressed = false;
  bool at_like_speed = false;  // The history was scaled to the speed of this run's core.
  std::size_t spells = 0;  // Earlier runs that were at least half as bad, after which it got better again.
  Runs baseline;           // The oldest first.
  Runs since;              // The earlier runs that were as bad already.

  // A share of the cost, as a share of the figure: twice the cost is half the throughput.
  double InOwnTerms(double share) const {
    return figure.higher_is_better == true ? share / (1 + share) : share;
  }
};

// `history` has passed runs on like hardware, the oldest first. Empty when too few of them have the figure.
// A slower level is no baseline, however long it lasts, until one of its runs is accepted.
// `figures` is how many are judged together, each of which is another chance of a false alarm.
std::optional<FigureJudgement> JudgeFigure(const std::string& name, const TestRun& run, const Runs& history,
                                           std::size_t figures, double least_change);

// How much worse than `judged.usual` another run was in the same figure. Empty when it lacks the figure.
std::optional<double> WorseIn(const FigureJudgement& judged, const TestRun& other);

// The median of a condition over the runs that measured it.
std::optional<double> UsualCondition(const Runs& runs, const std::string& name);
double UsualSeconds(const Runs& runs);

}  // namespace walkdown::inline runs
