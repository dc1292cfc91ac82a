#include "diagnose/episode.h"

#include <algorithm>
#include <utility>

#include "base/statistics.h"

namespace walkdown::inline diagnose {
namespace {

double MeanOf(std::span<const Point> points) {
  double sum = 0;
  for (const Point& point : points) sum += point.value;
  return sum / static_cast<double>(points.size());
}

// Three or more spells of like length, with longer pauses between them. Its level is that of the spells.
std::optional<Episode> FindSpells(const Curve& curve, const std::function<bool(const Point&)>& is_bad,
                                  std::size_t longest) {
  constexpr std::size_t kFewestSpells = 3;
  const std::size_t shortest = std::max<std::size_t>(2, longest / 3);
  std::optional<std::size_t> first;
  std::size_t last = 0;
  std::size_t spells = 0;
  Curve bad;
  for (auto start = std::ranges::find_if(curve, is_bad); start != curve.end();) {
    const auto end = std::find_if_not(start, curve.end(), is_bad);
    if (std::cmp_greater_equal(end - start, shortest)) {
      first = first.value_or(static_cast<std::size_t>(start - curve.begin()));
      last = static_cast<std::size_t>(end - curve.begin());
      bad.insert(bad.end(), start, end);
      ++spells;
    }
    start = std::find_if(end, curve.end(), is_bad);
  }
  if (!first || spells < kFewestSpells || bad.size() <= longest) return std::nullopt;
  Episode episode = EpisodeOf(curve, *first, last);
  episode.bad_points = bad.size();
  episode.level = MeanOf(bad);
  return episode;
}

}  // namespace

double Episode::Peak() const {
  return std::max(level, Quantile(Values(Within(curve, span)), 0.9).value_or(0));
}

Episode EpisodeOf(const Curve& curve, std::size_t first, std::size_t last) {
  // One good point at the start can be the job still ramping up, and is no baseline.
  Episode episode{.span = {curve[first].Middle(), curve[last - 1].to},
                  .standing = first < 2,
                  .bad_points = last - first,
                  .level = MeanOf(std::span(curve).subspan(first, last - first)),
                  .origin = curve[first].origin,
                  .curve = curve};
  if (!episode.standing) episode.before = MeanOf(std::span(curve).first(first));
  return episode;
}

std::optional<Episode> FindEpisode(const Curve& curve, const std::function<bool(const Point&)>& is_bad) {
  // A maximum subarray in which a bad point counts 2 and a good one -1.
  struct Run {
    std::size_t first = 0;
    std::size_t last = 0;
    std::size_t bad_points = 0;
    std::int64_t score = 0;
  };
  Run best;
  Run current;
  for (std::size_t i = 0; i < curve.size(); ++i) {
    if (current.score <= 0) current = {.first = i};
    const bool bad = is_bad(curve[i]);
    current.last = i + 1;
    current.score += bad ? 2 : -1;
    current.bad_points += bad ? 1 : 0;
    if (current.score > best.score) best = current;
  }
  if (std::optional<Episode> spells = FindSpells(curve, is_bad, best.bad_points)) return spells;
  if (best.bad_points < kSustainedPoints) return std::nullopt;
  Episode episode = EpisodeOf(curve, best.first, best.last);
  episode.bad_points = best.bad_points;
  return episode;
}

std::optional<Episode> FindRise(const Curve& curve, double floor, double factor) {
  const auto is_new = [&](const Episode& episode) {
    return episode.before && episode.level >= factor * *episode.before;
  };
  std::optional<Episode> episode =
      FindEpisode(curve, [&](const Point& point) { return point.value >= floor; });
  if (!episode) return episode;
  // Sampled every second, a counter that moves every few reads zero most of the time, and has not stopped.
  if (MeanWithin(curve, {.from = episode->span.to + 1us}) >= std::max(floor, episode->level / 2))
    episode->span.to = curve.back().to;
  if (is_new(*episode)) return episode;
  // A part that was always a little bad can still get much worse.
  if (const std::optional<std::size_t> split = BestSplit(Values(curve), kSustainedPoints)) {
    if (Episode worse = EpisodeOf(curve, *split, curve.size()); is_new(worse) && worse.level >= floor)
      return worse;
  }
  episode->standing = true;
  episode->before.reset();
  return episode;
}

std::optional<double> MeanWithin(const Curve& curve, const Interval& interval) {
  double sum = 0;
  std::size_t count = 0;
  for (const Point& point : curve) {
    if (!interval.Contains(point.to)) continue;
    sum += point.value;
    ++count;
  }
  return count == 0 ? std::nullopt : std::optional(sum / static_cast<double>(count));
}

std::optional<double> MedianWithin(const Curve& curve, const Interval& interval) {
  return Median(Values(Within(curve, interval)));
}

std::optional<double> QuantileOverTime(const Curve& curve, double fraction) {
  std::vector<std::pair<double, Duration>> weighed;
  Duration total{};
  for (std::size_t i = 0; i < curve.size(); ++i) {
    // The shorter side, so that a gap in the samples lends weight to none.
    Duration length = curve.size() == 1 ? Duration(1) : Duration::max();
    if (i > 0) length = curve[i].to - curve[i - 1].to;
    if (i + 1 < curve.size()) length = std::min(length, curve[i + 1].to - curve[i].to);
    weighed.emplace_back(curve[i].value, length);
    total += length;
  }
  std::ranges::sort(weighed);
  Duration below{};
  for (const auto& [value, length] : weighed) {
    below += length;
    if (Seconds(below) >= fraction * Seconds(total)) return value;
  }
  return std::nullopt;
}

}  // namespace walkdown::inline diagnose
