// Seeded binary segmentation of the costs' logarithms, and a test for a trend that begins at an unknown
// point.
#include "diagnose/symptom/levels.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <span>

#include "base/statistics.h"
#include "diagnose/significance.h"

namespace walkdown::inline diagnose {
namespace {

// No log prints a time with more digits.
constexpr double kFinestNoise = 1e-4;

class RunningSums {
 public:
  explicit RunningSums(const std::vector<double>& values) : sums_(values.size() + 1) {
    std::partial_sum(values.begin(), values.end(), sums_.begin() + 1);
  }
  std::size_t size() const { return sums_.size() - 1; }
  double MeanOf(std::size_t first, std::size_t last) const {
    return (sums_[last] - sums_[first]) / static_cast<double>(last - first);
  }

 private:
  std::vector<double> sums_;
};

// The standard error of the difference between two means, in units of one point's noise.
double ErrorOfDifference(std::size_t one, std::size_t other) {
  return std::sqrt(1 / static_cast<double>(one) + 1 / static_cast<double>(other));
}

// The deviation of one point, from the differences between points `lag` apart. The largest fifth are left
// out, since changes of level and spikes are among them. A median would be zero for rounded times.
double NoiseAtLag(const std::vector<double>& values, std::size_t lag) {
  constexpr double kVarianceOfTheRest = 0.438;
  std::vector<double> squares;
  for (std::size_t i = lag; i < values.size(); ++i)
    squares.push_back(std::pow(values[i] - values[i - lag], 2));
  const std::size_t kept = squares.size() * 4 / 5;
  std::ranges::nth_element(squares, squares.begin() + static_cast<std::ptrdiff_t>(kept));
  squares.resize(kept);
  return std::max(kFinestNoise, std::sqrt(Mean(squares).value_or(0) / kVarianceOfTheRest / 2));
}

// A running median keeps steps sharp. Spikes of one or two points are cut back to three deviations from it.
std::vector<double> WithoutSpikes(const std::vector<double>& values, double noise) {
  std::vector<double> cut(values.size());
  const std::size_t width = std::min<std::size_t>(5, values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto around =
        std::span(values).subspan(std::min(i - std::min<std::size_t>(i, 2), values.size() - width), width);
    const double usual = Median({around.begin(), around.end()}).value_or(0);
    cut[i] = std::clamp(values[i], usual - 3 * noise, usual + 3 * noise);
  }
  return cut;
}

// How far the means of two neighbouring stretches must lie apart, by their lengths.
using LeastChange = std::function<double(std::size_t, std::size_t)>;

// The clearest change in any of a family of stretches, whose lengths fall by a third and which overlap by
// half. A short spell stands out in a stretch of about its own length, however long the whole is.
std::optional<std::size_t> ClearestCut(const RunningSums& sums, std::size_t first, std::size_t last,
                                       const LeastChange& least) {
  std::optional<std::size_t> clearest;
  double most = 0;
  for (std::size_t length = last - first; length >= 2 * kLevelPoints; length = length * 2 / 3) {
    for (std::size_t start = first; start + length / 2 < last; start += length / 2) {
      const std::size_t from = std::min(start, last - length);
      for (std::size_t cut = from + kLevelPoints; cut + kLevelPoints <= from + length; ++cut) {
        const std::size_t after = from + length - cut;
        const double change = std::abs(sums.MeanOf(from, cut) - sums.MeanOf(cut, cut + after));
        const double gain =
            change * change * static_cast<double>((cut - from) * after) / static_cast<double>(length);
        if (gain <= most || change < least(cut - from, after)) continue;
        most = gain;
        clearest = cut;
      }
    }
  }
  return clearest;
}

// The values of the levels are means of logarithms.
std::vector<Level> Segment(const RunningSums& sums, const LeastChange& least) {
  constexpr std::size_t kMostLevels = 64;
  const auto level = [&](std::size_t first, std::size_t last) {
    return Level{first, last, sums.MeanOf(first, last)};
  };
  std::vector<Level> levels{level(0, sums.size())};
  for (std::size_t i = 0; i < levels.size() && levels.size() < kMostLevels;) {
    const Level whole = levels[i];
    if (const std::optional<std::size_t> cut = ClearestCut(sums, whole.first, whole.last, least)) {
      levels[i] = level(whole.first, *cut);
      levels.insert(levels.begin() + static_cast<std::ptrdiff_t>(i) + 1, level(*cut, whole.last));
    } else {
      ++i;
    }
  }
  for (std::size_t i = 1; i < levels.size();) {
    if (std::abs(levels[i].value - levels[i - 1].value) >= least(levels[i - 1].size(), levels[i].size())) {
      ++i;
      continue;
    }
    levels[i - 1] = level(levels[i - 1].first, levels[i].last);
    levels.erase(levels.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return levels;
}

std::vector<double> Residuals(std::vector<double> values, const std::vector<Level>& levels) {
  for (const Level& level : levels) {
    for (std::size_t i = level.first; i < level.last; ++i) values[i] -= level.value;
  }
  return values;
}

// Real steps wander, so their means settle more slowly than independent points' would. This measures how far
// the means of neighbouring blocks differ, once plain changes are taken out: slow spells would pass for
// noise.
double NoiseOfMeans(const std::vector<double>& values) {
  constexpr std::size_t kBlocks = 24;
  constexpr std::size_t kLag = 6;
  constexpr double kPlainChange = 2;
  const std::size_t block = values.size() / kBlocks;
  if (block < 2) return 0;
  const double plain = kPlainChange * NoiseAtLag(values, kLag);
  const RunningSums rest(
      Residuals(values, Segment(RunningSums(values), [&](std::size_t, std::size_t) { return plain; })));
  std::vector<double> differences;
  for (std::size_t i = block; i + block <= rest.size(); ++i)
    differences.push_back(rest.MeanOf(i, i + block) - rest.MeanOf(i - block, i));
  return RobustDeviation(std::move(differences)).value_or(0) / ErrorOfDifference(block, block);
}

double SumOfSquares(const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

struct CreepFit {
  Creep creep;           // In logarithms.
  double explained = 0;  // Of the sum of squares.
};

// Least squares for each possible start, from the last to the first.
CreepFit FitCreep(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = Mean(values).value_or(0);
  CreepFit best;
  double tail = 0;
  double xy = 0;
  for (std::size_t first = values.size(); first-- > 0;) {
    tail += values[first] - mean;
    xy += tail;
    const auto length = static_cast<double>(values.size() - first);
    const double x = length * (length + 1) / 2;
    const double xx = x * (2 * length + 1) / 3 - x * x / count;
    if (length < 4 * kLevelPoints || xy <= 0 || xy * xy / xx <= best.explained) continue;
    const double from = mean - xy / xx * x / count;
    best = {{first, from, from + xy / xx * length}, xy * xy / xx};
  }
  return best;
}

std::optional<Creep> FindCreep(const std::vector<double>& values, const Levels& found) {
  // What a change of level, placed freely, takes off the sum of squares of mere noise, in variances.
  constexpr double kGainOfALevel = 8;
  const auto [creep, explained] = FitCreep(values);
  const double variance = found.noise * found.noise;
  const double whole = SumOfSquares(Residuals(values, {{0, values.size(), Mean(values).value_or(0)}}));
  const double by_levels = SumOfSquares(Residuals(values, found.levels));
  const double further_levels = static_cast<double>(found.levels.size()) - 2;
  if (explained < found.score * found.score * variance || creep.to - creep.from < std::log1p(found.least) ||
      whole - explained > by_levels + (further_levels - 1) * kGainOfALevel * variance)
    return std::nullopt;
  return Creep{creep.first, std::exp(creep.from), std::exp(creep.to)};
}

}  // namespace

double Levels::Detectable(std::size_t one, std::size_t other) const {
  return std::max(least, std::expm1(score * noise * ErrorOfDifference(one, other)));
}

Levels FindLevels(const std::vector<double>& costs, LevelSearch search) {
  // The stretches overlap, so they are worth fewer independent looks than there are cuts in them.
  constexpr double kLooksAPoint = 4;
  std::vector<double> values(costs.size());
  std::ranges::transform(costs, values.begin(), [](double cost) { return std::log(cost); });
  const double point_noise = NoiseAtLag(values, 1);
  values = WithoutSpikes(values, point_noise);
  const auto count = static_cast<double>(values.size());
  Levels found{.noise = std::max(point_noise, NoiseOfMeans(values)),
               .score = CriticalScore(kLooksAPoint * count * static_cast<double>(search.parts), count - 2),
               .least = search.least};
  found.levels = Segment(RunningSums(values), [&](std::size_t one, std::size_t other) {
    return std::log1p(found.Detectable(one, other));
  });
  found.creep = FindCreep(values, found);
  for (Level& level : found.levels) level.value = std::exp(level.value);
  return found;
}

}  // namespace walkdown::inline diagnose
