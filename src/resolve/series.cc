// Merges the pieces of each series: from several files or queries, from replicas, and from before and after a
// label changed.
#include <algorithm>
#include <tuple>

#include "base/statistics.h"
#include "resolve/timeline.h"

namespace walkdown {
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
  const RawSeries* raw;

  auto Key() const { return std::tie(signal, part, raw->variant, reporter, dated); }
};

Series Assembled(std::span<const Contribution> contributions, const Clocks& clocks) {
  const Contribution& first = contributions.front();
  std::vector<Piece> pieces;
  for (const Contribution& one : contributions) {
    const RawSeries& raw = *one.raw;
    if (first.dated || pieces.empty()) pieces.emplace_back().reserve(raw.values.size());
    for (std::size_t i = 0; i < raw.values.size(); ++i) {
      pieces.back().push_back(
          {clocks.Correct({.base = raw.base, .reading = raw.times[i]}, first.reporter).value_or(Time()),
           raw.values[i], one.source->At(LineOf(raw.lines, i))});
    }
  }
  const Piece samples = first.dated ? Merge(std::move(pieces)) : std::move(pieces.front());
  Series series{.part = first.part,
                .signal = first.signal,
                .variant = first.raw->variant,
                .reporter = first.reporter,
                .width = first.raw->width,
                .dated = first.dated};
  series.times.resize(samples.size());
  series.values.resize(samples.size());
  series.origins.resize(samples.size());
  std::ranges::transform(samples, series.times.begin(), &Sample::time);
  std::ranges::transform(samples, series.values.begin(), &Sample::value);
  std::ranges::transform(samples, series.origins.begin(), &Sample::origin);
  return series;
}

}  // namespace

void PlaceSeries(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                 Evidence& evidence) {
  std::vector<Contribution> all;
  for (const Source& source : sources) {
    for (const RawSeries& raw : source.said.series) {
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
    Series series = Assembled({first, last}, clocks);
    // A few snapshots taken afterwards must not make the incident itself look old.
    if (series.dated && series.times.size() > kMostSnapshots) {
      Cover(evidence, series.times.front());
      Cover(evidence, series.times.back());
    }
    evidence.series.Add(std::move(series));
    first = last;
  }
}

}  // namespace walkdown
