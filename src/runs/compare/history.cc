#include "runs/compare/history.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <functional>

#include "base/statistics.h"
#include "diagnose/symptom/levels.h"

namespace walkdown::inline runs {
namespace {

// The chance of calling an unchanged run slower, if its noise is log-normal.
constexpr double kFalseAlarms = 0.005;
// A slower level that lasts no longer than this may be a passing spell of the machine.
constexpr std::size_t kLongestSpell = 10;
// A run that is this many deviations out had an accident, which says nothing of the others' noise.
constexpr double kOutlier = 5;
constexpr double kWallResolutionSeconds = 0.01;

std::optional<TestFigure> FigureOf(const TestRun& run, const std::string& name) {
  if (name == kWallTime) return TestFigure{run.seconds, "s", false, kWallResolutionSeconds};
  const auto found = run.figures.find(name);
  return found == run.figures.end() ? std::nullopt : std::optional(found->second);
}

// Of the logarithms of costs.
struct Band {
  double centre = 0;
  double width = 0;
  double spread = 0;

  bool IsOver(double cost) const { return cost - centre > width; }
};

// A prediction interval, which is wide while the runs are few.
Band BandOf(std::span<const double> all, std::size_t figures, double least) {
  std::vector<double> costs(all.end() - static_cast<std::ptrdiff_t>(std::min(all.size(), kBaselineRuns)),
                            all.end());
  const double median = Median(costs).value_or(0);
  const double reach = std::max(kOutlier * RobustDeviation(costs).value_or(0), least);
  if (costs.size() > 2 * kFewestRuns)
    std::erase_if(costs, [&](double cost) { return std::abs(cost - median) > reach; });
  const auto count = static_cast<double>(costs.size());
  const double mean = Mean(costs).value_or(0);
  double squares = 0;
  for (const double cost : costs) squares += (cost - mean) * (cost - mean);
  const double t = boost::math::quantile(boost::math::students_t(count - 1),
                                         1 - kFalseAlarms / static_cast<double>(figures));
  const double spread = t * std::sqrt(squares / (count - 1) * (1 + 1 / count));
  return {mean, std::max(least, spread), spread};
}

// One figure over the earlier runs, as logarithms of costs, so that higher is worse.
class FigureHistory {
 public:
  // The runs from `first` up to `shift` are the baseline, and those after it were worse already.
  struct Split {
    std::size_t first = 0;
    std::size_t shift = 0;
  };

  FigureHistory(const TestFigure& figure, std::size_t figures, double least_change)
      : sign_(figure.higher_is_better == true ? -1 : 1),
        resolution_(figure.resolution),
        figures_(figures),
        least_change_(least_change) {}

  // A rate that has fallen to zero is as bad as can be, and still has a logarithm.
  double CostOf(double value) const { return sign_ * std::log(std::max(value, 1e-30)); }
  double ValueOf(double cost) const { return std::exp(sign_ * cost); }
  std::size_t size() const { return costs_.size(); }
  std::span<const double> Costs(std::size_t from, std::size_t to) const {
    return std::span(costs_).subspan(from, to - from);
  }
  Runs RunsOf(std::size_t from, std::size_t to) const {
    Runs runs;
    std::ranges::remove_copy(std::span(runs_).subspan(from, to - from), std::back_inserter(runs), nullptr);
    return runs;
  }

  void Add(const TestRun& run, double cost) {
    if (run.accepted) MoveTo(cost);
    runs_.push_back(&run);
    costs_.push_back(cost);
    if (run.accepted) settled_ = size();
  }

  Band BandOver(Split split) const {
    const std::span<const double> before = Costs(split.first, split.shift);
    return BandOf(before, figures_,
                  std::log1p(std::max(least_change_, resolution_ / ValueOf(before.back()))));
  }

  // For a run that costs `own`, and comes after all of these.
  Split SplitFor(double own) const {
    const Split level = GoodLevel();
    const double cheapest = std::ranges::min(Costs(level.first, size()));
    // The earliest run from which all are over what came before it.
    for (std::size_t shift = std::max(level.first + kFewestRuns, settled_); shift < level.shift; ++shift) {
      if (std::min(own, costs_[shift]) - cheapest <= std::log1p(least_change_)) continue;
      const Band band = BandOver({level.first, shift});
      if (!band.IsOver(own) || !band.IsOver(costs_[shift])) continue;
      const std::span<const double> later = Costs(shift, size());
      const auto over = std::ranges::count_if(later, [&](double cost) { return band.IsOver(cost); });
      if (5 * over >= 4 * std::ssize(later)) return {level.first, shift};
    }
    return level;
  }

 private:
  // The newest level that was no regression. It ends where the slower ones begin, if those have outlasted a
  // spell.
  Split GoodLevel() const {
    std::vector<double> costs(size());
    std::ranges::transform(costs_, costs.begin(), [](double cost) { return std::exp(cost); });
    const std::vector<Level> levels = FindLevels(costs, {.least = least_change_ / 2}).levels;
    Level good = levels.front();
    bool regressed = false;
    for (const Level& level : std::span(levels).subspan(1)) {
      const bool worse = level.last > settled_ && level.value > good.value;
      if (const std::optional<std::size_t> end = worse ? EndOfBetter(good, level) : std::nullopt) {
        good.last = *end;
        regressed = true;
      } else if (!worse || regressed || size() - level.first > kLongestSpell) {
        good = level;
        regressed = false;
      }
    }
    const bool lasts = regressed && size() - good.last > kLongestSpell;
    return {good.first, lasts ? std::max(good.last, settled_) : size()};
  }

  // Empty unless `later` is over the band of `good`. A level has a least length, so a short one ends with
  // some runs of the next.
  std::optional<std::size_t> EndOfBetter(const Level& good, const Level& later) const {
    for (std::size_t end = good.last; end >= good.first + kFewestRuns && end + kLevelPoints > good.last;
         --end) {
      if (BandOver({good.first, end}).IsOver(std::log(later.value))) return end;
    }
    return std::nullopt;
  }

  // For an accepted run that costs `own`. Until its level has runs enough, the old baseline stands in for its
  // noise, so that the very next run can be judged.
  void MoveTo(double own) {
    if (size() < kFewestRuns) return;
    const Split split = SplitFor(own);
    const Band band = BandOver(split);
    if (!band.IsOver(own)) return;
    Runs runs;
    std::vector<double> costs;
    for (std::size_t i = split.shift; i < size(); ++i) {
      if (std::abs(costs_[i] - own) > band.width) continue;
      runs.push_back(runs_[i]);
      costs.push_back(costs_[i]);
    }
    const double rise = Median(costs).value_or(own) - band.centre;
    for (std::size_t i = split.shift; i > split.first && costs.size() < kBaselineRuns; --i) {
      runs.insert(runs.begin(), nullptr);
      costs.insert(costs.begin(), costs_[i - 1] + rise);
    }
    runs_ = std::move(runs);
    costs_ = std::move(costs);
  }

  double sign_;
  double resolution_;
  std::size_t figures_;
  double least_change_;
  Runs runs_;  // Null for a cost that only stands in.
  std::vector<double> costs_;
  std::size_t settled_ = 0;  // No regression begins before the run that was accepted last.
};

// `scale` gives what an earlier run's cost is to be multiplied by.
std::optional<FigureJudgement> JudgeScaled(const std::string& name, const TestFigure& figure,
                                           const Runs& history, std::size_t figures, double least_change,
                                           const std::function<double(const TestRun&)>& scale) {
  FigureHistory past(figure, figures, least_change);
  for (const TestRun* const run : history) {
    const std::optional<TestFigure> earlier = FigureOf(*run, name);
    if (earlier && earlier->unit == figure.unit && earlier->value > 0)
      past.Add(*run, past.CostOf(earlier->value) + std::log(scale(*run)));
  }
  if (past.size() < kFewestRuns) return std::nullopt;
  const double own = past.CostOf(figure.value);
  const auto [first, shift] = past.SplitFor(own);
  const Band band = past.BandOver({first, shift});
  const auto newest = [&, from = first, to = shift](std::size_t count) {
    return std::max(from, to - std::min(to, count));
  };
  const auto spells = std::ranges::count_if(past.Costs(newest(kRecentRuns), shift), [&](double cost) {
    return band.IsOver(cost) && 2 * (cost - band.centre) >= own - band.centre;
  });
  // Logarithms leave a rounding error.
  const double worse = std::abs(own - band.centre) < 1e-9 ? 0 : std::expm1(own - band.centre);
  return FigureJudgement{.name = name,
                         .figure = figure,
                         .usual = past.ValueOf(band.centre),
                         .worse = std::min(worse, 1e3),
                         .noticeable = std::min(std::expm1(band.width), 1e3),
                         .spread = band.spread,
                         .regressed = band.IsOver(own),
                         .spells = static_cast<std::size_t>(spells),
                         .baseline = past.RunsOf(newest(kBaselineRuns), shift),
                         .since = past.RunsOf(shift, past.size())};
}

}  // namespace

std::map<std::string, TestFigure> JudgedFigures(const TestRun& run) {
  std::map<std::string, TestFigure> judged = run.figures;
  std::erase_if(judged, [](const auto& figure) { return !figure.second.higher_is_better; });
  // The cases of a JUnit file may each be too quick to judge, and slow together.
  if (std::ranges::all_of(judged, [](const auto& figure) { return figure.second.resolution > 0; }))
    judged[kWallTime] = FigureOf(run, kWallTime).value_or(TestFigure{});
  return judged;
}

// A cloud's cores drift by several per cent, which hides a change as small. Whether a test follows its core
// is for its history to show: one that spins while it waits for a GPU does not.
std::optional<FigureJudgement> JudgeFigure(const std::string& name, const TestRun& run, const Runs& history,
                                           std::size_t figures, double least_change) {
  constexpr std::size_t kRunsToShowIt = 10;
  constexpr double kSteadier = 0.9;
  const TestFigure figure = FigureOf(run, name).value_or(TestFigure{});
  std::optional<FigureJudgement> plain =
      JudgeScaled(name, figure, history, figures, least_change, [](const TestRun&) { return 1.0; });
  const double core = run.Condition(condition::kCoreLoop).value_or(0);
  if (!plain || plain->baseline.size() < kRunsToShowIt || core <= 0) return plain;
  std::optional<FigureJudgement> scaled =
      JudgeScaled(name, figure, history, figures, least_change, [&](const TestRun& earlier) {
        const double then = earlier.Condition(condition::kCoreLoop).value_or(0);
        return then > 0 ? core / then : 1.0;
      });
  // A run that only its core has slowed is still a slow run.
  if (!scaled || scaled->spread >= kSteadier * plain->spread || (plain->regressed && !scaled->regressed))
    return plain;
  scaled->at_like_speed = true;
  return scaled;
}

std::optional<double> WorseIn(const FigureJudgement& judged, const TestRun& other) {
  const std::optional<TestFigure> figure = FigureOf(other, judged.name);
  if (!figure || figure->unit != judged.figure.unit || figure->value <= 0) return std::nullopt;
  return (judged.figure.higher_is_better == true ? judged.usual / figure->value
                                                 : figure->value / judged.usual) -
         1;
}

std::optional<double> UsualCondition(const Runs& runs, const std::string& name) {
  std::vector<double> values;
  for (const TestRun* const run : runs) {
    if (const std::optional<double> value = run->Condition(name)) values.push_back(*value);
  }
  return Median(values);
}

double UsualSeconds(const Runs& runs) {
  std::vector<double> seconds;
  for (const TestRun* const run : runs) seconds.push_back(run->seconds);
  return Median(seconds).value_or(0);
}

}  // namespace walkdown::inline runs
