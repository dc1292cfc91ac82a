#include "export/reduce/series_costs.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "export/reduce/reducer.h"

namespace walkdown::inline exporting {
namespace {

struct LabelTally {
  std::unordered_set<std::size_t> values;
  std::unordered_set<std::size_t> others;  // Each series without this label.
  std::uint64_t series = 0;
  std::uint64_t prunable = 0;
};

std::size_t HashOfPair(std::string_view name, const std::string& value) {
  return std::hash<std::string>()(std::string(name) + '\0' + value);
}

SeriesCosts::Outcome OutcomeOf(const SampleBatch& scrape, Duration interval,
                               const CardinalityPreset& candidate) {
  Reducer reducer(candidate.settings, Reducer::Windows::kByTake, scrape.series.size());
  reducer.Add(scrape, Time());
  const std::size_t series = reducer.Take(Time()).series.size();
  return {std::string(candidate.name), series,
          static_cast<double>(series) / Seconds(std::max(interval, candidate.settings.interval)),
          MostShed(reducer.report())};
}

}  // namespace

SeriesCosts CostsOf(const SampleBatch& scrape, Duration interval,
                    std::span<const CardinalityPreset> candidates) {
  SampleBatch distinct;
  std::unordered_set<std::string_view> seen;
  std::map<std::string, std::uint64_t> metrics;
  std::map<std::string_view, LabelTally> tallies;
  std::unordered_set<std::size_t> all;
  std::set<std::string> gpus;
  for (const SampleBatch::Series& series : scrape.series) {
    const Result<Labels> labels = LabelsOf(series.key);
    if (!labels || !seen.insert(series.key).second) continue;
    // A blank reading takes a series like any other.
    distinct.series.push_back({series.key, 0, 1});
    const std::string name(labels->Get({"__name__"}));
    ++metrics[name];
    const std::optional<MetricMatch> match = FindExportedMetric(name);
    const bool vital = match && std::ranges::count(kGpuVitals, match->metric->signal) > 0;
    if (const std::optional<PartRef> gpu = vital ? GpuRef(*labels, {}) : std::nullopt)
      gpus.insert(gpu->name.empty() ? gpu->device + "/" + std::to_string(gpu->index.value_or(0)) : gpu->name);
    std::size_t whole = 0;
    for (const auto& [label, value] : labels->pairs) whole += HashOfPair(label, value);
    all.insert(whole);
    for (const auto& [label, value] : labels->pairs) {
      LabelTally& tally = tallies[label];
      const std::size_t hash = HashOfPair(label, value);
      tally.values.insert(hash);
      ++tally.series;
      if (IsFixedLabel(label) || name.ends_with("_info")) continue;
      ++tally.prunable;
      tally.others.insert(whole - hash);
    }
  }
  distinct.samples = {{1, 1}};
  SeriesCosts costs{distinct.series.size(), gpus.size(), {metrics.begin(), metrics.end()}};
  std::ranges::stable_sort(costs.metrics, std::greater(), [](const auto& one) { return one.second; });
  tallies.erase("__name__");
  for (const auto& [label, tally] : tallies) {
    const auto left =
        std::ranges::count_if(tally.others, [&](std::size_t hash) { return !all.contains(hash); });
    costs.labels.push_back({std::string(label), tally.values.size(), tally.series,
                            tally.prunable - static_cast<std::uint64_t>(left)});
  }
  std::ranges::stable_sort(costs.labels, std::greater(),
                           [](const SeriesCosts::OfLabel& one) { return std::pair(one.saved, one.values); });
  for (const CardinalityPreset& candidate : candidates)
    costs.outcomes.push_back(OutcomeOf(distinct, interval, candidate));
  return costs;
}

}  // namespace walkdown::inline exporting
