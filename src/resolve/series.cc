// Merges the pieces of each series: from several files, from replicas, and from before and after a label
// changed.
#include <algorithm>
#include <numeric>

#include "resolve/timeline.h"

namespace walkdown {
namespace {

void SortByTime(Series& series) {
  if (!series.dated || std::ranges::adjacent_find(series.times, std::greater_equal()) == series.times.end())
    return;
  std::vector<std::size_t> order(series.times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return series.times[i]; });
  const std::vector<Time> times = std::exchange(series.times, {});
  const std::vector<double> values = std::exchange(series.values, {});
  const std::vector<Origin> origins = std::exchange(series.origins, {});
  for (const std::size_t i : order) {
    if (!series.times.empty() && series.times.back() == times[i]) continue;
    series.times.push_back(times[i]);
    series.values.push_back(values[i]);
    series.origins.push_back(origins[i]);
  }
}

}  // namespace

void PlaceSeries(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                 Evidence& evidence) {
  std::map<std::tuple<PartIndex, Signal, std::string, std::optional<PartIndex>, bool>, Series> merged;
  for (const Source& source : sources) {
    for (const RawSeries& raw : source.said.series) {
      const std::optional<PartIndex> part = parts.Get(source, raw.subject, raw.times.front());
      if (!part) continue;
      const std::optional<PartIndex> reporter = parts.Reporter(source, raw.subject);
      const bool dated = raw.base != ClockBase::kNone;
      Series& series =
          merged
              .try_emplace({*part, raw.signal, raw.variant, reporter, dated}, Series{.part = *part,
                                                                                     .signal = raw.signal,
                                                                                     .variant = raw.variant,
                                                                                     .reporter = reporter,
                                                                                     .width = raw.width,
                                                                                     .dated = dated})
              .first->second;
      series.values.insert(series.values.end(), raw.values.begin(), raw.values.end());
      for (std::size_t i = 0; i < raw.values.size(); ++i) {
        series.times.push_back(
            clocks.Correct({.base = raw.base, .reading = raw.times[i]}, reporter).value_or(Time()));
        series.origins.push_back(source.At(LineOf(raw.lines, i)));
      }
    }
  }
  for (auto& [key, series] : merged) {
    SortByTime(series);
    if (series.dated && series.times.size() > 1) {
      Cover(evidence, series.times.front());
      Cover(evidence, series.times.back());
    }
    evidence.series.Add(std::move(series));
  }
}

}  // namespace walkdown
