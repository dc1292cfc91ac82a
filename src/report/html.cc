#include "report/html.h"

#include <fmt/format.h>

#include "base/text.h"
#include "report/json_values.h"
#include "report/terminal.h"
#include "report/web_assets.h"

namespace walkdown {
namespace {

std::string Replaced(std::string_view text, char special, std::string_view by) {
  return fmt::format("{}", fmt::join(Split(text, special), by));
}

std::string HtmlText(std::string_view text) { return Replaced(Replaced(text, '&', "&amp;"), '<', "&lt;"); }

// Five digits are more than a chart shows, and keep the page small.
Json TraceValue(const Trace& trace) {
  return ArrayOf(trace, [](const std::optional<double>& value) {
    return OrNull(value ? ParseDouble(fmt::format("{:.5g}", *value)) : value);
  });
}

Json ChartValue(const Chart& chart) {
  return {{"group", chart.group},
          {"title", chart.title},
          {"unit", chart.unit},
          {"subject", chart.subject},
          {"source", chart.source},
          {"values", TraceValue(chart.values)},
          {"peers", chart.peers},
          {"median", TraceValue(chart.peers_median)},
          {"low", TraceValue(chart.peers_low)},
          {"high", TraceValue(chart.peers_high)}};
}

std::string PageOf(const Json& verdict, const ChartSet& charts, std::string_view plain) {
  const Json data{{"verdict", verdict},
                  {"times", ArrayOf(charts.times, [](Time time) { return time.time_since_epoch() / 1s; })},
                  {"charts", ArrayOf(charts.charts, ChartValue)}};
  // With no '<' left in the data, nothing in a log can close its element.
  const std::string json =
      Replaced(data.dump(-1, ' ', true, Json::error_handler_t::replace), '<', R"(\u003c)");
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{}</title>
<style>{}</style>
</head>
<body>
<noscript><pre>{}</pre></noscript>
<div id="report"></div>
<script type="application/json" id="data">{}</script>
<script>{}</script>
</body>
</html>
)",
                     HtmlText(Printable(verdict.value("summary", ""))), ReportStyle(), HtmlText(plain), json,
                     ReportScript());
}

}  // namespace

std::string ReportHtml(const Verdict& verdict, const ChartSet& charts) {
  return PageOf(VerdictValue(verdict), charts, VerdictText(verdict, false));
}

std::string ReportHtml(const std::string& verdict_json) {
  return PageOf(Json::parse(verdict_json), {}, verdict_json);
}

}  // namespace walkdown
