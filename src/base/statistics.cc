#include "base/statistics.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace walkdown::inline base {

std::optional<double> Quantile(std::vector<double> values, double fraction) {
  if (values.empty()) return std::nullopt;
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()), position - std::floor(position));
}

std::optional<double> Median(std::vector<double> values) { return Quantile(std::move(values), 0.5); }

std::optional<double> Mean(const std::vector<double>& values) {
  if (values.empty()) return std::nullopt;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::optional<double> RobustDeviation(std::vector<double> values) {
  constexpr double kNormalConsistency = 1.4826;
  const std::optional<double> median = Median(values);
  if (!median) return std::nullopt;
  for (double& value : values) value = std::abs(value - *median);
  return kNormalConsistency * Median(std::move(values)).value_or(0);
}

std::optional<double> Correlation(const std::vector<double>& xs, const std::vector<double>& ys) {
  const double mean_x = Mean(xs).value_or(0);
  const double mean_y = Mean(ys).value_or(0);
  double xx = 0;
  double yy = 0;
  double xy = 0;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    xx += (xs[i] - mean_x) * (xs[i] - mean_x);
    yy += (ys[i] - mean_y) * (ys[i] - mean_y);
    xy += (xs[i] - mean_x) * (ys[i] - mean_y);
  }
  const auto varies = [](const std::vector<double>& values) {
    return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
  };
  return varies(xs) && varies(ys) ? std::optional(xy / std::sqrt(xx * yy)) : std::nullopt;
}

std::optional<std::size_t> BestSplit(const std::vector<double>& values, std::size_t min_side) {
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  std::optional<std::size_t> best;
  double best_gain = 0;
  double sum_before = 0;
  for (std::size_t split = 1; split < values.size() && split + min_side <= values.size(); ++split) {
    sum_before += values[split - 1];
    const auto before = static_cast<double>(split);
    const auto after = static_cast<double>(values.size() - split);
    const double difference = sum_before / before - (total - sum_before) / after;
    const double gain = difference * difference * before * after;
    if (split >= min_side && gain > best_gain) {
      best_gain = gain;
      best = split;
    }
  }
  return best;
}

}  // namespace walkdown::inline base
