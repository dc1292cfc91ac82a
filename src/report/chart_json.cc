#include "report/chart_json.h"

#include <fmt/format.h>

#include "base/text.h"

namespace walkdown::inline report {

Json Rounded(std::optional<double> value) {
  return OrNull(value ? ParseDouble(fmt::format("{:.5g}", *value)) : value);
}

Json TraceValue(const Trace& trace) { return ArrayOf(trace, Rounded); }

Json TimesValue(const std::vector<Time>& times) {
  return ArrayOf(times, [](Time time) { return static_cast<double>(time.time_since_epoch() / 1ms) / 1e3; });
}

Json ChartsValue(const ChartSet& charts) {
  const auto chart_value = [](const Chart& chart) {
    return Json{{"group", chart.group},
                {"title", chart.title},
                {"unit", chart.unit},
                {"subject", chart.subject},
                {"source", chart.source},
                {"values", TraceValue(chart.values)},
                {"peers", chart.peers},
                {"median", TraceValue(chart.peers_median)},
                {"low", TraceValue(chart.peers_low)},
                {"high", TraceValue(chart.peers_high)}};
  };
  return {{"times", TimesValue(charts.times)}, {"charts", ArrayOf(charts.charts, chart_value)}};
}

}  // namespace walkdown::inline report
