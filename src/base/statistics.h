#pragma once

#include <optional>
#include <vector>

namespace walkdown::inline base {

// Each is empty for no values. Quantiles interpolate between neighbours.
std::optional<double> Quantile(std::vector<double> values, double fraction);
std::optional<double> Median(std::vector<double> values);
std::optional<double> Mean(const std::vector<double>& values);
// The median absolute deviation, scaled to match the standard deviation of normal noise.
std::optional<double> RobustDeviation(std::vector<double> values);

// Pearson's. Empty when either does not vary.
std::optional<double> Correlation(const std::vector<double>& xs, const std::vector<double>& ys);

// The index at which the mean of `values` changes most clearly, leaving `min_side` values on each side.
std::optional<std::size_t> BestSplit(const std::vector<double>& values, std::size_t min_side);

}  // namespace walkdown::inline base
