#include "sim/scraper.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"

namespace walkdown {
namespace {

constexpr int kScrapeSeconds = 30;
constexpr SimSeconds kFirstScrape = 7;

}  // namespace

Target Target::With(std::vector<std::pair<std::string, std::string>> more) const {
  Target target = *this;
  std::ranges::move(more, std::back_inserter(target.labels));
  return target;
}

Scraper::Scraper(const Incident& incident, const AppendToFile& append)
    : incident_(incident), append_(append) {
  constexpr auto kPaths = std::to_array<std::string_view>({"metrics.txt", "metrics.json", "metrics.jsonl"});
  path_ = kPaths.at(static_cast<std::size_t>(incident.scenario().encoding));
}

void Scraper::Gauge(std::string_view name, const Target& target, const Function& value) {
  Samples samples;
  for (int scrape = 0; scrape * kScrapeSeconds + kFirstScrape < incident_.length(); ++scrape) {
    const SimSeconds time = scrape * kScrapeSeconds + kFirstScrape;
    const double reading = value(time);
    if (target.answers(time)) samples.emplace_back(time, std::round(reading * 1e3) / 1e3);
  }
  Write(name, target, samples);
}

void Scraper::Counter(std::string_view name, const Target& target, double initial, const Function& rate) {
  // Short enough to catch a checkpoint, and long enough to keep a large fleet quick.
  constexpr int kSlices = 3;
  constexpr double kSliceSeconds = static_cast<double>(kScrapeSeconds) / kSlices;
  Gauge(name, target, [&, total = initial](SimSeconds time) mutable {
    if (target.counters_cleared > time - kScrapeSeconds && target.counters_cleared <= time) total = 0;
    for (int slice = 0; slice < kSlices; ++slice)
      total += rate(time - (slice + 0.5) * kSliceSeconds) * kSliceSeconds;
    return name.contains("seconds") ? total : std::floor(total);
  });
}

void Scraper::Write(std::string_view name, const Target& target, const Samples& samples) {
  const MetricsEncoding encoding = incident_.scenario().encoding;
  std::vector<std::string> labels;
  for (const auto& [key, value] : target.labels) {
    labels.push_back(encoding == MetricsEncoding::kOpenMetrics ? fmt::format(R"({}="{}")", key, value)
                                                               : fmt::format(R"("{}":"{}")", key, value));
  }
  const std::string joined = Join(labels, ",");
  std::vector<std::string> values;
  std::vector<std::string> stamps;
  for (const auto& [time, value] : samples) {
    const std::int64_t seconds = Incident::TrueTime(time).time_since_epoch() / 1s;
    if (encoding == MetricsEncoding::kOpenMetrics)
      append_(path_, fmt::format("{}{{{}}} {} {}\n", name, joined, value, seconds));
    values.push_back(encoding == MetricsEncoding::kQuery ? fmt::format(R"([{},"{}"])", seconds, value)
                                                         : fmt::format("{}", value));
    stamps.push_back(fmt::format("{}000", seconds));
  }
  const std::string series =
      fmt::format(R"({{"metric":{{"__name__":"{}",{}}},"values":[{}])", name, joined, Join(values, ","));
  if (encoding == MetricsEncoding::kExport)
    append_(path_, fmt::format("{},\"timestamps\":[{}]}}\n", series, Join(stamps, ",")));
  if (encoding == MetricsEncoding::kQuery) {
    append_(
        path_,
        fmt::format("{}{}}}",
                    first_series_ ? R"({"status":"success","data":{"resultType":"matrix","result":[)" : ",",
                    series));
  }
  first_series_ = false;
}

void Scraper::Finish() {
  if (incident_.scenario().encoding == MetricsEncoding::kOpenMetrics) append_(path_, "# EOF\n");
  if (incident_.scenario().encoding == MetricsEncoding::kQuery) append_(path_, "]}}\n");
}

}  // namespace walkdown
