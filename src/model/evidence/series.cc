#include "model/evidence/series.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace walkdown::inline model {
namespace {

// How far a counter moved between two samples. Empty when it cannot be known.
std::optional<double> Advance(double before, double after, CounterWidth width) {
  if (after > before || (after == before && !width.saturates)) return after - before;
  const double modulus = std::ldexp(1.0, width.bits);
  if (after == before) return before == modulus - 1 ? std::nullopt : std::optional(0.0);
  // Only a fall from the top of the range to the bottom is a wrap. Reading a reset as one would invent
  // billions of errors.
  if (!width.saturates && before < modulus && before > 0.9 * modulus && after < 0.1 * modulus) {
    return modulus - before + after;
  }
  // A reset restarts from zero. A small step back is two replicas disagreeing, and says nothing.
  if (after <= before / 2) return after;
  return std::nullopt;
}

// An exporter that fails to read a counter may print zero once. Taken as a reset, the return to the old
// total would look like a burst.
bool IsDropout(const std::vector<double>& values, std::size_t i) {
  return i > 0 && i + 1 < values.size() && values[i] == 0 && values[i - 1] > 0 &&
         values[i + 1] >= values[i - 1];
}

}  // namespace

Curve ToCurve(const Series& series) {
  Curve curve;
  if (!series.dated) return curve;
  curve.resize(series.values.size());
  std::size_t kept = 0;
  const bool counter = Describe(series.signal).type == SignalType::kCounter;
  std::size_t previous = 0;
  for (std::size_t i = 0; i < series.values.size(); ++i) {
    Point point{.from = series.times[previous],
                .to = series.times[i],
                .value = series.values[i],
                .origin = series.OriginOf(i)};
    if (!counter) {
      curve[kept++] = point;
    } else if (IsDropout(series.values, i)) {
      continue;
    } else if (const auto advance = Advance(series.values[previous], point.value, series.width);
               advance && i > 0) {
      point.value = *advance / Seconds(point.to - point.from);
      curve[kept++] = point;
    }
    previous = i;
  }
  curve.resize(kept);
  return curve;
}

void SeriesStore::Add(Series series) {
  if (series.values.empty()) return;
  const auto signal = static_cast<std::size_t>(series.signal);
  if (signal >= series_.size()) series_.resize(signal + 1);
  std::vector<Series>& all = series_[signal];
  const bool last = all.empty() || all.back().part <= series.part;
  const auto place = last ? all.end() : std::ranges::upper_bound(all, series.part, {}, &Series::part);
  all.insert(place, std::move(series));
}

std::span<const Series> SeriesStore::With(Signal signal) const {
  const auto index = static_cast<std::size_t>(signal);
  return index < series_.size() ? series_[index] : std::span<const Series>();
}

std::span<const Series> SeriesStore::Of(PartIndex part, Signal signal) const {
  const std::span<const Series> all = With(signal);
  const auto first = std::ranges::lower_bound(all, part, {}, &Series::part);
  return {first, std::find_if(first, all.end(), [&](const Series& one) { return one.part != part; })};
}

std::vector<PartIndex> SeriesStore::PartsWith(Signal signal) const {
  std::vector<PartIndex> parts;
  for (const Series& series : With(signal)) {
    if (parts.empty() || parts.back() != series.part) parts.push_back(series.part);
  }
  return parts;
}

Curve SeriesStore::CurveOf(PartIndex part, Signal signal) const {
  const auto weight = [](const Curve& curve) {
    const auto add = [](double sum, const Point& point) { return sum + std::abs(point.value); };
    return std::tuple(curve.size() > 1, std::accumulate(curve.begin(), curve.end(), 0.0, add), curve.size());
  };
  const std::span<const Series> all = Of(part, signal);
  if (all.size() == 1) return ToCurve(all.front());
  Curve largest;
  for (const Series& series : all) {
    if (Curve curve = ToCurve(series); weight(curve) > weight(largest)) largest = std::move(curve);
  }
  return largest;
}

std::optional<Reading> SeriesStore::Latest(PartIndex part, Signal signal) const {
  std::optional<Reading> latest;
  for (const Series& series : Of(part, signal)) {
    if (latest && latest->value >= series.values.back()) continue;
    latest = Reading{.value = series.values.back(), .origin = series.origins.back()};
    if (series.dated) latest->time = series.times.back();
  }
  return latest;
}

Curve Within(Curve curve, const Interval& interval) {
  std::erase_if(curve, [&](const Point& point) { return !interval.Contains(point.to); });
  return curve;
}

std::vector<double> Values(const Curve& curve) {
  std::vector<double> values(curve.size());
  std::ranges::transform(curve, values.begin(), &Point::value);
  return values;
}

double Total(const Curve& rates) {
  double total = 0;
  for (const Point& point : rates) total += point.value * Seconds(point.to - point.from);
  return total;
}

const Point* PointAt(const Curve& curve, Time time) {
  const auto found = std::ranges::lower_bound(curve, time, {}, &Point::to);
  return found != curve.end() && found->from <= time ? &*found : nullptr;
}

Curve Ratio(const Curve& numerator, const Curve& denominator) {
  Curve ratio;
  for (Point point : numerator) {
    const Point* const divisor = PointAt(denominator, point.to);
    if (divisor == nullptr || divisor->value <= 0) continue;
    point.value /= divisor->value;
    ratio.push_back(point);
  }
  return ratio;
}

}  // namespace walkdown::inline model
