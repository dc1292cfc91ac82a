#include "survey/series_health.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "diagnose/fact.h"

namespace walkdown::inline survey {
namespace {

// Prometheus itself gives a series up after five minutes.
constexpr Duration kStaleAfter = 5min;
constexpr std::size_t kRepeatsToFreeze = 10;

struct Tally {
  std::set<std::string> signals;
  std::size_t series = 0;
  Time since;
  Origin origin;
};

// When the series took the value that it has held to its end, if that is too long for a live sensor.
std::optional<Time> FrozenSince(const Series& series) {
  // These move in their last digits even at rest. A whole number may be a coarse sensor's.
  const bool restless =
      series.signal == Signal::kWallClock ||
      (series.signal == Signal::kGpuPower && series.values.back() != std::floor(series.values.back()));
  std::size_t first = series.values.size() - 1;
  while (restless && first > 0 && series.values[first - 1] == series.values.back()) --first;
  const bool long_enough = series.values.size() - first >= kRepeatsToFreeze &&
                           series.times.back() - series.times[first] >= kStaleAfter;
  return long_enough ? std::optional(series.times[first]) : std::nullopt;
}

}  // namespace

std::vector<SuspectSeries> FindSuspectSeries(const Evidence& evidence) {
  std::vector<const Series*> all;
  Time newest;
  for (const SignalInfo& info : AllSignals()) {
    // The last Xid has a series only for a while, and a sampled rate only while there is traffic.
    if (info.signal == Signal::kLastXid || info.signal == Signal::kSampledTxRate) continue;
    for (const PartIndex part : evidence.series.PartsWith(info.signal)) {
      const Series* latest = nullptr;
      for (const Series& series : evidence.series.Of(part, info.signal)) {
        if (series.dated && series.times.size() > kMostSnapshots &&
            (latest == nullptr || series.times.back() > latest->times.back()))
          latest = &series;
      }
      if (latest == nullptr) continue;
      all.push_back(latest);
      newest = std::max(newest, latest->times.back());
    }
  }
  std::map<std::pair<PartIndex, std::string>, Tally> tallies;
  for (const Series* const series : all) {
    const Duration interval = (series->times.back() - series->times.front()) / std::ssize(series->times);
    const bool stale = newest - series->times.back() > std::max(kStaleAfter, 3 * interval);
    const std::optional<Time> since = stale ? series->times.back() : FrozenSince(*series);
    if (!since) continue;
    Tally& tally = tallies[{series->reporter.value_or(series->part), stale ? "stale" : "frozen"}];
    tally.signals.emplace(Describe(series->signal).name);
    ++tally.series;
    if (*since > tally.since) std::tie(tally.since, tally.origin) = std::pair(*since, series->origins.back());
  }
  std::vector<SuspectSeries> found;
  for (const auto& [key, tally] : tallies) {
    const std::string text = fmt::format(
        "{} series {} {}: {}", tally.series, key.second == "stale" ? "end by" : "repeat one value from",
        Rfc3339(tally.since), Excerpt(Join({tally.signals.begin(), tally.signals.end()}, ", "), 100));
    found.push_back({evidence.graph[key.first].Id(), key.second, text, Cite(evidence, tally.origin)});
  }
  return found;
}

}  // namespace walkdown::inline survey
