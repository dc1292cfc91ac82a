// Prometheus and OpenMetrics text, and `promtool tsdb dump`:
//
//     DCGM_FI_DEV_SM_CLOCK{gpu="0",Hostname="node06"} 1980 1772460190.123
//     {__name__="up", instance="node06:9100"} 1 1772460190123
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/text.h"
#include "formats/metrics/metric_sink.h"
#include "formats/registry.h"

namespace walkdown {
namespace {

std::string_view TakeName(std::string_view& text) {
  const auto outside = [](char c) { return !IsAlphanumeric(c) && c != '_' && c != ':'; };
  const std::string_view name(text.begin(), std::ranges::find_if(text, outside));
  text.remove_prefix(name.size());
  return name;
}

std::string_view TakeWord(std::string_view& text) {
  text = Trim(text);
  const std::string_view word(text.begin(), std::ranges::find_if(text, IsSpace));
  text.remove_prefix(word.size());
  return word;
}

// Reads from after the opening quote to after the closing one.
std::optional<std::string> TakeQuoted(std::string_view& text) {
  std::string value;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      text.remove_prefix(i + 1);
      return value;
    }
    const bool escaped = text[i] == '\\' && i + 1 < text.size();
    if (escaped) ++i;
    value.push_back(escaped && text[i] == 'n' ? '\n' : text[i]);
  }
  return std::nullopt;
}

struct SeriesName {
  std::string_view text;  // The name with its labels, as written.
  std::string_view name;
  Labels labels;
};

Result<SeriesName> ParseSeriesName(const Line& line) {
  std::string_view rest = Trim(line.text);
  SeriesName series{.name = TakeName(rest)};
  if (series.name.empty() ? !rest.starts_with('{') : IsDigit(series.name.front())) {
    return line.Malformed(line.text, "a metric name");
  }
  if (Trim(rest).starts_with('{')) {
    for (rest = Trim(Trim(rest).substr(1)); !rest.starts_with('}');) {
      const std::string_view key = TakeName(rest);
      if (key.empty() || !rest.starts_with("=\"")) return line.Malformed(rest, R"(label="value" or '}')");
      rest.remove_prefix(2);
      std::optional<std::string> value = TakeQuoted(rest);
      if (!value) return line.Malformed(rest, "a closing quote");
      series.labels.pairs.emplace_back(key, std::move(*value));
      rest = Trim(rest);
      if (rest.starts_with(',')) rest = Trim(rest.substr(1));
    }
    rest.remove_prefix(1);
  }
  series.text = line.text.substr(0, static_cast<std::size_t>(rest.data() - line.text.data()));
  return series;
}

struct SampleText {
  double value = 0;
  std::optional<Time> time;
};

Result<SampleText> ParseSample(const Line& line, std::string_view rest) {
  // Prometheus counts milliseconds and OpenMetrics seconds. This is 1973 in one and 5138 in the other.
  constexpr double kMillisecondsFrom = 1e11;
  const std::string_view number = TakeWord(rest);
  const std::optional<double> value = ParseDouble(number);
  if (!value) return line.Malformed(number, "a number");
  const std::string_view digits = TakeWord(rest);
  if (digits.empty() || digits.starts_with('#'))
    return SampleText{.value = *value};  // '#' starts an exemplar.
  const std::optional<double> stamp = ParseDouble(digits);
  if (!stamp || !std::isfinite(*stamp)) return line.Malformed(digits, "a timestamp");
  if (rest = Trim(rest); !rest.empty() && !rest.starts_with('#'))
    return line.Malformed(rest, "the end of the line");
  return SampleText{.value = *value,
                    .time = FromUnixSeconds(*stamp >= kMillisecondsFrom ? *stamp / 1e3 : *stamp)};
}

class PrometheusTextParser : public Parser {
 public:
  explicit PrometheusTextParser(Sink& sink) : Parser(sink), metrics_(sink) {}

  Result<bool> Feed(const Line& line) override {
    // A dump lists a series' samples together, so most lines need no parsing of labels.
    if (current_ == nullptr || !RepeatsSeries(line.text)) {
      const std::string_view text = Trim(line.text);
      if (text.empty() || text.starts_with('#')) return true;
      const Result<SeriesName> series = ParseSeriesName(line);
      if (!series) return std::unexpected(series.error());
      // A line that only starts like a sample must not count as a series.
      if (const Result<SampleText> sample = ParseSample(line, line.text.substr(series->text.size())); !sample)
        return std::unexpected(sample.error());
      Select(*series, line.number);
    }
    const std::string_view rest = line.text.substr(current_->first.size());
    const Result<SampleText> sample = ParseSample(line, rest);
    if (!sample) return std::unexpected(sample.error());
    if (!metrics_.Add(current_->second, sample->time, sample->value, line.number)) {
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

bool ClaimsPrometheusText(std::string_view head) {
  int samples = 0;
  int others = 0;
  for (const std::string_view text : Split(Trim(head), '\n')) {
    if (text.starts_with("# HELP ") || text.starts_with("# TYPE ")) return true;
    if (text.empty() || text.starts_with('#')) continue;
    const Line line{.text = text};
    const Result<SeriesName> series = ParseSeriesName(line);
    // "name: 17" is ethtool's, and "word 17" could be anything.
    const bool plausible = series && !series->name.ends_with(':') &&
                           (series->name.contains('_') || !series->labels.pairs.empty());
    ++(plausible && ParseSample(line, text.substr(series->text.size())) ? samples : others);
  }
  return samples > 0 && samples >= others;
}

}  // namespace

const TextFormat kPrometheusText{"prometheus-text", ClaimsPrometheusText, MakeParser<PrometheusTextParser>};

}  // namespace walkdown
