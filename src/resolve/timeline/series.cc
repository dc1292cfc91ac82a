// Merges the pieces of each series: from several files or queries, from replicas, and from before and after a
// label changed.
#include <algorithm>
#include <tuple>

#include "base/statistics.h"
#include "resolve/timeline/timeline.h"

namespace walkdown::inline resolve {
namespace {

struct Sample {
  Time time;
  double value = 0;
  Origin origin;
};

using Piece = std::vector<Sample>;

void SortByTime(Piece& piece) {
  if (!std::ranges::is_sorted(piece, {}, &Sample::time)) std::ranges::stable_sort(piece, {}, &Sample::time);
  piece.erase(std::ranges::unique(piece, {}, &Sample::time).begin(), piece.end());
}

// Two replicas scrape at different moments. Interleaved, a counter that moves once in each interval would
// seem to stop and leap by turns, so the longest piece is kept whole and the others only fill its gaps.
Piece Merge(std::vector<Piece> pieces) {
  for (Piece& piece : pieces) SortByTime(piece);
  std::ranges::stable_sort(pieces, std::greater(), &Piece::size);
  Piece merged = std::move(pieces.front());
  for (Piece& piece : std::span(pieces).subspan(1)) {
    std::vector<double> intervals;
    for (std::size_t i = 1; i < piece.size(); ++i)
      intervals.push_back(Seconds(piece[i].time - piece[i - 1].time));
    const Duration near = FromSeconds(0.6 * Median(intervals).value_or(0));
    std::erase_if(piece, [&](const Sample& sample) {
      const auto next = std::ranges::lower_bound(merged, sample.time - near, {}, &Sample::time);
      return next != merged.end() && next->time <= sample.time + near;
    });
    const auto middle = merged.insert(merged.end(), piece.begin(), piece.end());
    std::ranges::inplace_merge(merged, middle, {}, &Sample::time);
  }
  return merged;
}

// One source's piece of a series.
struct Contribution {
  Signal signal;
  PartIndex part;
  std::optional<PartIndex> reporter;
  bool dated;
  const Source* source;
  RawSeries* raw;

  auto Key() const { return std::tie(signal, part, raw->variant, reporter, dated); }
};

void CorrectTimes(const Contribution& one, const Clocks& clocks) {
  RawSeries& raw = *one.raw;
  if (raw.base == ClockBase::kCollector) return;
  for (Time& time : raw.times)
    time = clocks.Correct({.base = raw.base, .reading = time}, one.reporter).value_or(Time());
}

void TakeWhole(const Contribution& only, Series& series) {
  RawSeries& raw = *only.raw;
  const bool on_one_line = raw.lines.size() == 1 && !raw.lines.front().consecutive;
  series.origins.resize(on_one_line ? 1 : raw.values.size());
  for (std::size_t i = 0; i < series.origins.size(); ++i)
    series.origins[i] = only.source->At(LineOf(raw.lines, i));
  series.times = std::move(raw.times);
  series.values = std::move(raw.values);
}

void TakeMerged(std::span<const Contribution> contributions, Series& series) {
  std::vector<Piece> pieces;
  for (const Contribution& one : contributions) {
    const RawSeries& raw = *one.raw;
    if (series.dated || pieces.empty()) pieces.emplace_back().reserve(raw.values.size());
    for (std::size_t i = 0; i < raw.values.size(); ++i)
      pieces.back().push_back({raw.times[i], raw.values[i], one.source->At(LineOf(raw.lines, i))});
  }
  const Piece samples = series.dated ? Merge(std::move(pieces)) : std::move(pieces.front());
  series.times.resize(samples.size());
  series.values.resize(samples.size());
  series.origins.resize(samples.size());
  std::ranges::transform(samples, series.times.begin(), &Sample::time);
  std::ranges::transform(samples, series.values.begin(), &Sample::value);
  std::ranges::transform(samples, series.origins.begin(), &Sample::origin);
}

// Leaves the contributions empty.
Series Assembled(std::span<const Contribution> contributions, const Clocks& clocks) {
  const Contribution& first = contributions.front();
  Series series{.part = first.part,
                .signal = first.signal,
                .variant = std::move(first.raw->variant),
                .reporter = first.reporter,
                .width = first.raw->width,
                .dated = first.dated};
  for (const Contribution& one : contributions) CorrectTimes(one, clocks);
  const std::vector<Time>& times = first.raw->times;
  if (contributions.size() == 1 &&
      (!first.dated || std::ranges::adjacent_find(times, std::greater_equal()) == times.end())) {
    TakeWhole(first, series);
  } else {
    TakeMerged(contributions, series);
  }
  for (const Contribution& one : contributions) *one.raw = {};
  return series;
}

// NVML has no utilisation for a GPU under MIG. The graphics engine's activity measures the same thing.
void StandInForUtilisation(SeriesStore& store) {
  for (const PartIndex gpu : store.PartsWith(Signal::kEngineActivity)) {
    if (!store.Of(gpu, Signal::kGpuUtilisation).empty()) continue;
    const std::span<const Series> instances = store.Of(gpu, Signal::kEngineActivity);
    for (Series& copy : std::vector(instances.begin(), instances.end())) {
      copy.signal = Signal::kGpuUtilisation;
      store.Add(std::move(copy));
    }
  }
}

}  // namespace

void PlaceSeries(std::span<const Source> sources, std::vector<std::vector<RawSeries>> series,
                 const PartTable& parts, const Clocks& clocks, Evidence& evidence) {
  std::vector<Contribution> all;
  for (const Source& source : sources) {
    for (RawSeries& raw : series[source.number]) {
      if (const std::optional<PartIndex> part = parts.Get(source, raw.subject, raw.times.front()))
        all.push_back({raw.signal, *part, parts.Reporter(source, raw.subject), raw.base != ClockBase::kNone,
                       &source, &raw});
    }
  }
  // Rules read one signal of every part, so that is also the best order in memory.
  std::ranges::stable_sort(all, {}, &Contribution::Key);
  for (auto first = all.begin(); first != all.end();) {
    const auto last = std::find_if(first + 1, all.end(),
                                   [&](const Contribution& next) { return next.Key() != first->Key(); });
    Series whole = Assembled({first, last}, clocks);
    // A few snapshots taken afterwards must not make the incident itself look old.
    if (whole.dated && whole.times.size() > kMostSnapshots) {
      Cover(evidence, whole.times.front());
      Cover(evidence, whole.times.back());
    }
    evidence.series.Add(std::move(whole));
    first = last;
  }
  StandInForUtilisation(evidence.series);
}

}  // namespace walkdown::inline resolve
