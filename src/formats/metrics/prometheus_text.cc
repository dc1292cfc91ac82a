// Prometheus and OpenMetrics text, and `promtool tsdb dump`:
//
//     DCGM_FI_DEV_SM_CLOCK{gpu="0",Hostname="node06"} 1980 1772460190.123
//     {__name__="up", instance="node06:9100"} 1 1772460190123
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/text.h"
#include "formats/metrics/exposition.h"
#include "formats/metrics/metric_sink.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class PrometheusTextParser : public Parser {
 public:
  explicit PrometheusTextParser(Sink& sink) : Parser(sink), metrics_(sink) {}

  Result<bool> Feed(const Line& line) override {
    // A dump lists a series' samples together, so most lines need no parsing of labels.
    if (current_ == nullptr || !RepeatsSeries(line.text)) {
      const std::string_view text = Trim(line.text);
      if (text.empty() || text.starts_with('#')) return true;
      TRY_ASSIGN(const SeriesName series, ParseSeriesName(line));
      // A line that only starts like a sample must not count as a series.
      TRY(ParseSample(line, line.text.substr(series.text.size())));
      Select(series, line.number);
    }
    const std::string_view rest = line.text.substr(current_->first.size());
    TRY_ASSIGN(const SampleText sample, ParseSample(line, rest));
    if (!metrics_.Add(current_->second, sample.time, sample.value, line.number)) {
      return line.Malformed(Trim(rest), "a timestamp like those of the series' other samples");
    }
    return true;
  }

 private:
  bool RepeatsSeries(std::string_view text) const {
    const std::size_t size = current_->first.size();
    return text.size() > size + 1 && text[size] == ' ' && text[size + 1] != '{' &&
           text.starts_with(current_->first);
  }

  void Select(const SeriesName& series, std::uint32_t line) {
    const auto [entry, added] = series_.try_emplace(std::string(series.text));
    if (added)
      entry->second = metrics_.Open(series.name.empty() ? series.labels.Get({"__name__"}) : series.name,
                                    series.labels, line);
    current_ = &*entry;
  }

  MetricSink metrics_;
  std::unordered_map<std::string, MetricSink::Handle> series_;
  std::pair<const std::string, MetricSink::Handle>* current_ = nullptr;
};

bool IsPlausibleSample(std::string_view text) {
  // Most lines fail here, which spares wording an error for each.
  if (!text.contains("=\"") && (!Before(Trim(text), " ").contains('_') || Trim(text).starts_with('{')))
    return false;
  const Line line{.text = text};
  const Result<SeriesName> series = ParseSeriesName(line);
  // "name: 17" is ethtool's, and "word 17" could be anything.
  return series && !series->name.ends_with(':') &&
         (series->name.contains('_') || !series->labels.pairs.empty()) &&
         ParseSample(line, text.substr(series->text.size()));
}

bool ClaimsPrometheusText(std::string_view head) {
  std::size_t samples = 0;
  std::size_t others = 0;
  const std::vector<std::string_view> lines = Split(Trim(head), '\n');
  for (const std::string_view text : lines) {
    if (text.starts_with("# HELP ") || text.starts_with("# TYPE ")) return true;
    if (text.empty() || text.starts_with('#') || 2 * others > lines.size()) continue;
    ++(IsPlausibleSample(text) ? samples : others);
  }
  return samples > 0 && samples >= others;
}

}  // namespace

const TextFormat kPrometheusText{"prometheus-text", ClaimsPrometheusText, MakeParser<PrometheusTextParser>};

}  // namespace walkdown::inline formats
