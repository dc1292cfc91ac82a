// The fleet's metrics, in one of Prometheus's encodings.
#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "sim/random.h"
#include "sim/scraper.h"
#include "sim/writers.h"

namespace walkdown::inline sim {

void WriteMetrics(const SimIncident& incident, const AppendToFile& append) {
  constexpr auto kPaths = std::to_array<std::string_view>({"metrics.txt", "metrics.json", "metrics.jsonl"});
  const MetricsEncoding encoding = incident.scenario().encoding;
  const std::string path(kPaths.at(static_cast<std::size_t>(encoding)));
  std::string_view lead = R"({"status":"success","data":{"resultType":"matrix","result":[)";
  const auto write = [&](std::string_view name, const Target& target, const Scraper::Samples& samples) {
    std::vector<std::string> labels;
    for (const auto& [key, value] : target.labels)
      labels.push_back(encoding == MetricsEncoding::kOpenMetrics ? fmt::format(R"({}="{}")", key, value)
                                                                 : fmt::format(R"("{}":"{}")", key, value));
    const std::string joined = Join(labels, ",");
    std::vector<std::string> values;
    std::vector<std::string> stamps;
    for (const auto& [time, value] : samples) {
      const std::int64_t seconds = incident.TrueTime(time).time_since_epoch() / 1s;
      if (encoding == MetricsEncoding::kOpenMetrics)
        append(path, fmt::format("{}{{{}}} {} {}\n", name, joined, value, seconds));
      values.push_back(encoding == MetricsEncoding::kQuery ? fmt::format(R"([{},"{}"])", seconds, value)
                                                           : fmt::format("{}", value));
      stamps.push_back(fmt::format("{}000", seconds));
    }
    const std::string series =
        fmt::format(R"({{"metric":{{"__name__":"{}",{}}},"values":[{}])", name, joined, Join(values, ","));
    if (encoding == MetricsEncoding::kExport)
      append(path, fmt::format("{},\"timestamps\":[{}]}}\n", series, Join(stamps, ",")));
    if (encoding == MetricsEncoding::kQuery)
      append(path, fmt::format("{}{}}}", std::exchange(lead, ","), series));
  };
  std::vector<double> totals;
  Scraper scraper({7, static_cast<int>(incident.length()), incident.scenario().scrape_seconds}, totals,
                  write);
  Random random(incident.scenario().seed, 4);
  ExportFleet(incident, random, scraper);
  if (encoding == MetricsEncoding::kOpenMetrics) append(path, "# EOF\n");
  if (encoding == MetricsEncoding::kQuery) append(path, "]}}\n");
}

}  // namespace walkdown::inline sim
