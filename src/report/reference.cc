#include "report/reference.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "base/text.h"
#include "model/catalogue/cause.h"
#include "model/catalogue/exported_metric.h"
#include "model/catalogue/signal.h"
#include "model/catalogue/xid.h"
#include "report/json_values.h"
#include "report/tool_coverage.h"

namespace walkdown::inline report {
namespace {

std::string CauseTable(std::span<const CauseSpec> causes) {
  constexpr auto kDrains = std::to_array<std::string_view>({"no", "unless only `possible`", "yes"});
  std::string table = "| Cause | The part | Owner | Drains its host | Needs |\n|---|---|---|---|---|\n";
  for (const CauseSpec& cause : causes) {
    table += fmt::format("| `{}` | {} | {} | {} | {} |\n", cause.id.name(), cause.texts.predicate,
                         ToString(cause.owner), kDrains.at(static_cast<std::size_t>(cause.drain)),
                         cause.texts.needs);
  }
  return table;
}

std::string SignalTable() {
  std::string table = "| Signal | Of | Type | Unit | Metric names |\n|---|---|---|---|---|\n";
  for (const SignalInfo& signal : AllSignals()) {
    std::vector<std::string> names;
    for (const ExportedMetric& metric : AllExportedMetrics()) {
      if (metric.signal == signal.signal) names.push_back(fmt::format("`{}`", metric.name));
    }
    const std::string gauge =
        fmt::format("gauge, {}", kSummaryNames.at(static_cast<std::size_t>(signal.summary)));
    table +=
        fmt::format("| {} | {} | {} | {} | {} |\n", signal.name, signal.measured_on,
                    signal.type == SignalType::kCounter ? "counter" : gauge, signal.unit, Join(names, ", "));
  }
  return table;
}

std::string ToolTable() {
  constexpr auto kBackings = std::to_array<std::string_view>(
      {"a real capture", "a public report", "its source or documentation", "nothing yet"});
  static_assert(kBackings.size() == static_cast<std::size_t>(ToolBacking::kUnchecked) + 1);
  std::string table =
      "| Vendor | Command | Versions | Format | What is read | Checked against "
      "|\n|---|---|---|---|---|---|\n";
  for (const ToolCoverage& tool : AllToolCoverage()) {
    table += fmt::format("| {} | `{}` | {} | `{}` | {} | {} |\n", tool.vendor, tool.command, tool.versions,
                         tool.format, tool.read, kBackings.at(static_cast<std::size_t>(tool.backing)));
  }
  return table;
}

std::string XidTable(std::span<const XidInfo> catalogue) {
  constexpr auto kCounts = std::to_array<std::string_view>(
      {"nothing", "routine", "a consequence", "`job.gpu_error`", "`gpu.memory`", "`gpu.lost`", "`gpu.driver`",
       "`gpu.power`", "`nvlink.down`", "`nvlink.down`", "`nvlink.degraded`", "`nvswitch.error`",
       "`nvswitch.error`", "`gpu.memory`, with no drain", "a request for a reset"});
  static_assert(kCounts.size() == static_cast<std::size_t>(FaultClass::kNeedsReset) + 1);
  std::map<std::pair<FaultClass, std::string_view>, std::vector<std::string>> codes;
  for (const XidInfo& xid : catalogue) {
    codes[{xid.fault, xid.meaning}].push_back(xid.first_code == xid.last_code
                                                  ? std::to_string(xid.first_code)
                                                  : fmt::format("{}-{}", xid.first_code, xid.last_code));
  }
  std::string table = "| Counts as | Codes | Meaning |\n|---|---|---|\n";
  for (const auto& [key, list] : codes)
    table += fmt::format("| {} | {} | {} |\n", kCounts.at(static_cast<std::size_t>(key.first)),
                         Join(list, ", "), key.second);
  return table;
}

}  // namespace

std::string ReferenceMarkdown(std::span<const CauseSpec> causes) {
  return fmt::format(R"(# Causes, metrics, tools and Xids

`walkdown reference` prints this page from the tables in the binary.

## Causes

A part that is in no host, such as a link between switches or a mount, drains nothing.

{}
## Signals

`#` in a metric name stands for a number. A signal with no metric name comes from command output or sFlow.
A gauge's type says what [an interval](../cardinality.md) keeps of it.

{}
## Tools

A real capture is a machine's own output, which the acceptance cases run. A public report is output that someone
published, with which the reader was compared. Other versions are read where they print the same.

{}
## Xids

The codes are facts from NVIDIA's catalogue. The wording and the classes are model-labelled. A code that is not
listed is shown by `inspect` and accuses nothing. For Xids 144 to 150 the line overrules this table:
see [the rules](rules.md#nvlinkdown-and-nvswitcherror).

{}
## SXids

A line's own `Fatal` or `Non-fatal` overrules this table.

{})",
                     CauseTable(causes), SignalTable(), ToolTable(), XidTable(AllXids()),
                     XidTable(AllSxids()));
}

std::string SignalsJson() {
  constexpr auto kSchemes = std::to_array<std::string_view>(
      {"dcgm", "other_gpu", "host", "rdma", "netdev", "pci_device", "disk", "mount", "switch_port", "agent"});
  static_assert(kSchemes.size() == static_cast<std::size_t>(LabelScheme::kAgent) + 1);
  const auto signal_json = [&](const SignalInfo& signal) {
    Json metrics = Json::array();
    for (const ExportedMetric& metric : AllExportedMetrics()) {
      if (metric.signal != signal.signal) continue;
      metrics.push_back({{"name", metric.name},
                         {"labels", kSchemes.at(static_cast<std::size_t>(metric.scheme))},
                         {"scale", metric.scale},
                         {"true_when", OrNull(metric.true_when)},
                         {"only_label", metric.only_label},
                         {"only_values", metric.only_values}});
    }
    return Json{{"name", signal.name}, {"unit", signal.unit}, {"metrics", metrics}};
  };
  return Dump({{"schema", "walkdown.signals/1"}, {"signals", ArrayOf(AllSignals(), signal_json)}});
}

}  // namespace walkdown::inline report
