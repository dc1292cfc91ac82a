#include "model/observations/observations.h"

#include <algorithm>

namespace walkdown::inline model {

void RawSeries::Append(Time time, double value, std::uint32_t line) {
  RecordLine(lines, values.size(), line);
  times.push_back(time);
  values.push_back(value);
}

void RecordLine(std::vector<LineRun>& runs, std::size_t sample, std::uint32_t line) {
  if (!runs.empty()) {
    LineRun& run = runs.back();
    const std::size_t offset = sample - run.first;
    if (offset == 1 && line == run.line + 1) run.consecutive = true;
    if (line == run.line + (run.consecutive ? offset : 0)) return;
  }
  runs.push_back({.first = static_cast<std::uint32_t>(sample), .line = line});
}

std::uint32_t LineOf(const std::vector<LineRun>& runs, std::size_t sample) {
  const auto after = std::ranges::upper_bound(runs, sample, {}, &LineRun::first);
  if (after == runs.begin()) return 0;
  const LineRun& run = *std::prev(after);
  return run.line + (run.consecutive ? static_cast<std::uint32_t>(sample) - run.first : 0);
}

}  // namespace walkdown::inline model
