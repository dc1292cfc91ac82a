#pragma once

#include <optional>
#include <string_view>

#include "formats/metrics/labels.h"
#include "formats/parser.h"

// One line of Prometheus's text format.
namespace walkdown::inline formats {

struct SeriesName {
  std::string_view text;  // The name with its labels, as written.
  std::string_view name;
  Labels labels;
};

Result<SeriesName> ParseSeriesName(const Line& line);

struct SampleText {
  double value = 0;
  std::optional<Time> time;
};

// `rest` is what follows the name and its labels.
Result<SampleText> ParseSample(const Line& line, std::string_view rest);

}  // namespace walkdown::inline formats
