#include "report/html.h"

#include <fmt/format.h>

#include "base/text.h"
#include "report/chart_json.h"
#include "report/json_values.h"
#include "report/terminal.h"
#include "report/web_assets.h"

namespace walkdown::inline report {
namespace {

std::string Replaced(std::string_view text, char special, std::string_view by) {
  return fmt::format("{}", fmt::join(Split(text, special), by));
}

std::string HtmlText(std::string_view text) { return Replaced(Replaced(text, '&', "&amp;"), '<', "&lt;"); }

}  // namespace

std::string ReportHtml(const Verdict& verdict, const ChartSet& charts) {
  Json data = ChartsValue(charts);
  data["verdict"] = VerdictValue(verdict);
  return PageHtml({verdict.summary, VerdictText(verdict, false, Needs::kEach),
                   data.dump(-1, ' ', true, Json::error_handler_t::replace), ReportStyle(), ReportScript()});
}

std::string PageHtml(const OneFilePage& page) {
  // With no '<' left in the data, nothing in a log can close its element.
  const std::string json = Replaced(page.data, '<', R"(\u003c)");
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
                     HtmlText(Printable(page.title)), page.style, HtmlText(page.text), json, page.script);
}

}  // namespace walkdown::inline report
