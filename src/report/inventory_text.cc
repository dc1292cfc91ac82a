#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "report/page.h"
#include "report/terminal.h"

namespace walkdown::inline report {
namespace {

std::string Tally(const std::vector<std::pair<std::string, std::uint64_t>>& counts) {
  std::vector<std::string> told;
  for (const auto& [name, count] : counts) {
    if (count > 0) told.push_back(fmt::format("{} {}", name, count));
  }
  return told.empty() ? "none" : Join(told, ", ");
}

template <typename Range, typename Name>
std::string TallyBy(const Range& items, Name name) {
  std::map<std::string, std::uint64_t> counts;
  for (const auto& item : items) ++counts[std::string(name(item))];
  return Tally({counts.begin(), counts.end()});
}

}  // namespace

std::string InventoryText(const Evidence& evidence, bool colour) {
  Page page(colour);
  const Graph& graph = evidence.graph;
  std::vector<PartKind> kinds;
  for (std::size_t i = 0; i < graph.size(); ++i) kinds.push_back(graph[static_cast<PartIndex>(i)].kind);
  const Counts& counts = evidence.counts;
  const auto field = [&](std::string_view name, const std::string& value) {
    page.Write(fmt::format("{:<9}", name), Tone::kStrong).Line(value);
  };
  field("Files",
        TallyBy(evidence.sources, [](const SourceReport& source) { return ToString(source.status); }));
  field("Parts", TallyBy(kinds, [](PartKind kind) { return ToString(kind); }));
  field("Events", TallyBy(evidence.events, [](const Event& event) { return ToString(event.kind); }));
  field("Messages",
        TallyBy(evidence.failures, [](const ProcessFailure& message) { return ToString(message.kind); }));
  field("Records", Tally({{"series", counts.series},
                          {"samples", counts.samples},
                          {"steps", counts.steps},
                          {"collectives", counts.collectives},
                          {"flow samples", counts.flow_samples},
                          {"counter samples", counts.counter_samples},
                          {"drop samples", counts.drop_samples},
                          {"flow records", counts.flow_records}}));
  field("Window", evidence.window
                      ? fmt::format("{} to {}", Rfc3339(evidence.window->from), Rfc3339(evidence.window->to))
                      : "unknown");

  page.Heading("Files");
  for (const SourceReport& source : evidence.sources) {
    page.Line(fmt::format("  {:<13}{}{}{}", ToString(source.status), source.path,
                          source.formats.empty() ? "" : "  ", Join(source.formats, ", ")));
  }
  if (std::ranges::any_of(evidence.sources,
                          [](const SourceReport& source) { return !source.problems.empty(); }))
    page.Heading("Problems");
  for (const SourceReport& source : evidence.sources) page.Problems(source);

  const auto from_gpu_driver = [](const Event& event) {
    return event.kind == EventKind::kXid || event.kind == EventKind::kSxid;
  };
  if (std::ranges::any_of(evidence.events, from_gpu_driver)) page.Heading("Xids and SXids");
  for (const Event& event : evidence.events) {
    if (!from_gpu_driver(event)) continue;
    const XidInfo info = event.kind == EventKind::kXid ? DescribeXid(event.code.value_or(0))
                                                       : DescribeSxid(event.code.value_or(0));
    page.Line(fmt::format("  {:<21}{} {} on {}: {}", event.time ? Rfc3339(*event.time) : "undated",
                          ToString(event.kind), event.code.value_or(0), Spoken(graph, event.part),
                          info.meaning));
  }
  if (!evidence.notes.empty()) page.Heading("Notes");
  for (const std::string& note : evidence.notes) page.Paragraph(note, 2);
  return page.text();
}

}  // namespace walkdown::inline report
