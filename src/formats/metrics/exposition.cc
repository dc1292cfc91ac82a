#include "formats/metrics/exposition.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace walkdown::inline formats {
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

}  // namespace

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

}  // namespace walkdown::inline formats
