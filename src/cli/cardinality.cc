#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/read_series.h"
#include "export/reduce/pruning.h"
#include "export/reduce/series_costs.h"
#include "report/json_values.h"
#include "report/page.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

std::string CostsJson(const SeriesCosts& costs) {
  const auto counted = [](const auto& one) { return Json{{"name", one.first}, {"series", one.second}}; };
  const auto label = [](const SeriesCosts::OfLabel& one) {
    return Json{
        {"name", one.name}, {"values", one.values}, {"series", one.series}, {"saved_if_dropped", one.saved}};
  };
  const auto outcome = [&](const SeriesCosts::Outcome& one) {
    return Json{{"name", one.name},
                {"series", one.series},
                {"samples_per_second", one.samples_per_second},
                {"shed", ArrayOf(one.shed, counted)}};
  };
  return Dump({{"schema", "walkdown.cardinality/1"},
               {"series", costs.series},
               {"gpus", costs.gpus},
               {"preset", PresetFor(costs.gpus).name},
               {"presets", ArrayOf(costs.outcomes, outcome)},
               {"metrics", ArrayOf(costs.metrics, counted)},
               {"labels", ArrayOf(costs.labels, label)}});
}

std::string CostsText(const SeriesCosts& costs, Duration interval, int limit, bool colour) {
  Page page(colour);
  page.Line(fmt::format("{} series of {} on {}, sampled every {}. The preset for that many GPUs is {}.",
                        costs.series, Count(costs.metrics.size(), "metric"), Count(costs.gpus, "GPU"),
                        FormatDuration(interval), PresetFor(costs.gpus).name),
            Tone::kStrong);
  page.Heading(fmt::format("{:<12} {:>10} {:>12} {:>8}", "Preset", "Series", "Samples/s", "Saves"));
  const double unreduced = static_cast<double>(costs.series) / Seconds(interval);
  for (const SeriesCosts::Outcome& one : costs.outcomes) {
    page.Line(fmt::format("{:<12} {:>10} {:>12.1f} {:>7.0f}%", one.name, one.series, one.samples_per_second,
                          100 * (1 - one.samples_per_second / unreduced)));
    for (const auto& [metric, series] : one.shed)
      page.Line(fmt::format("  its budget sheds {} of {}", series, metric), Tone::kDoubtful);
  }
  page.Heading(fmt::format("{:>10}  Metric", "Series"));
  for (const auto& [name, series] : costs.metrics | std::views::take(limit))
    page.Line(fmt::format("{:>10}  {}", series, Excerpt(name, 100)));
  page.Heading(fmt::format("{:>16} {:>10} {:>10}  Label", "Saved if dropped", "Values", "Series"));
  for (const SeriesCosts::OfLabel& label : costs.labels | std::views::take(limit))
    page.Line(fmt::format("{:>16} {:>10} {:>10}  {}",
                          IsFixedLabel(label.name) ? "-" : std::to_string(label.saved), label.values,
                          label.series, Excerpt(label.name)));
  return page.text();
}

Result<std::string> LookUp(const std::string& pair, const Cardinality& settings, bool json) {
  const auto hashed = settings.hash.find(Before(pair, "="));
  if (!pair.contains('=') || hashed == settings.hash.end())
    return Failure(
        ErrorKind::kUsage,
        fmt::format(R"(expected LABEL=VALUE with a label under cardinality.hash, found "{}")", Excerpt(pair)),
        "--hash");
  const std::string hash = HashedValue(After(pair, "="), hashed->second);
  return json ? Dump({{"schema", "walkdown.hash/1"}, {"label", hashed->first}, {"hash", hash}}) : hash + "\n";
}

}  // namespace

ExitStatus RunCardinality(const CardinalityArguments& arguments, bool json, const Console& console) {
  std::vector<CardinalityPreset> candidates(CardinalityPresets().begin(), CardinalityPresets().end());
  if (!arguments.config.empty()) {
    const Result<Cardinality> configured = ReadCardinality(arguments.config, ReadSmallFile);
    if (!configured) return console.Fail(configured.error());
    candidates.push_back({.name = "configured", .settings = *configured});
  }
  if (!arguments.hash.empty()) {
    const Result<std::string> hash = LookUp(arguments.hash, candidates.back().settings, json);
    return hash ? console.Answer(*hash) : console.Fail(hash.error());
  }
  const Result<Duration> interval = ParseLength("--interval", arguments.interval);
  const Result<SampleBatch> scrape = IfOk(interval, [&] { return ReadSeries(arguments, console); });
  if (!scrape) return console.Fail(scrape.error());
  const SeriesCosts costs = CostsOf(*scrape, *interval, candidates);
  return console.Answer(json ? CostsJson(costs)
                             : CostsText(costs, *interval, arguments.limit, console.colour));
}

}  // namespace walkdown::inline cli
