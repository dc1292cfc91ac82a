#include "cli/incident_text.h"

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "formats/tree.h"
#include "report/page.h"

namespace walkdown::inline cli {
namespace {

Tree TreeOfAnswer(const std::string& json) { return ParseJson(json).value_or(Tree{{TreeNode()}}); }

std::string StateInWords(Value incident) {
  const bool open = incident["state"].Text() == "open";
  std::string words = open && incident["role"].Text() == "warning" ? "warning" : incident["state"].Text();
  for (const char* const claim : {"acknowledged", "silenced"}) {
    if (const std::string owner = incident[claim]["owner"].Text(); open && !owner.empty())
      words += fmt::format(", {} by {} until {}", claim, owner, incident[claim]["until"].Text());
  }
  if (const std::string mark = incident["feedback"]["mark"].Text(); !mark.empty())
    words +=
        mark == "right" ? ", marked right" : ", marked as having the wrong " + std::string(After(mark, "_"));
  return words;
}

void WriteIncidentLine(Page& page, Value incident) {
  const bool urgent = incident["state"].Text() == "open" && incident["role"].Text() == "root_cause";
  page.Write(fmt::format("Incident {}: {} on {}", incident["id"].Text(), incident["cause"].Text(),
                         incident["part"].Text()),
             urgent ? Tone::kBad : Tone::kStrong)
      .Line(fmt::format(", from {}: {}", incident["opened"].Text(), StateInWords(incident)));
}

}  // namespace

std::string IncidentListText(const std::string& json, bool colour) {
  const Tree tree = TreeOfAnswer(json);
  const std::vector<Value> incidents = tree.Root()["incidents"].Items();
  Page page(colour);
  for (const Value incident : incidents) {
    WriteIncidentLine(page, incident);
    page.Paragraph(incident["summary"].Text(), 2);
  }
  if (incidents.empty()) page.Line("There is none. --all lists the resolved ones too.");
  if (tree.Root()["next"].Integer()) page.Line("There are older ones: raise --limit.", Tone::kFaint);
  return page.text();
}

std::string IncidentText(const std::string& json, const std::string& verdict, bool colour) {
  const Tree tree = TreeOfAnswer(json);
  const Value incident = tree.Root();
  Page heading(colour);
  WriteIncidentLine(heading, incident);
  if (verdict.empty()) return heading.text();
  if (incident["summary"].Text() != incident["verdict"]["summary"].Text())
    heading.Paragraph(incident["summary"].Text(), 0);
  Page history(colour);
  history.Heading("History");
  for (const Value event : incident["history"].Items())
    history.Line(fmt::format("  {}  {}", event["time"].Text(), event["what"].Text()));
  history.Line("  " + incident["url"].Text(), Tone::kFaint);
  return heading.text() + PrintableLines(verdict) + history.text();
}

std::string MaintenanceText(const std::string& json) {
  const Tree tree = TreeOfAnswer(json);
  std::vector<std::string> hosts;
  for (const Value host : tree.Root()["hosts"].Items()) hosts.push_back(WithoutPrefix(host.Text(), "host/"));
  return Printable(tree.Root()["leaving"].Integer() == 1
                       ? fmt::format("Leaving the fleet: {}.", CompressHostList(hosts))
                       : fmt::format("In maintenance until {}: {}.", tree.Root()["until"].Text(),
                                     CompressHostList(hosts))) +
         "\n";
}

std::string PrecisionText(const std::string& json, bool colour) {
  const Tree tree = TreeOfAnswer(json);
  const std::vector<Value> rows = tree.Root()["precision"].Items();
  const auto line = [](const auto&... cells) {
    return fmt::format("  {:<22}{:<11}{:>7}{:>7}{:>12}{:>13}{:>10}", cells...);
  };
  Page page(colour);
  page.Line("Precision", Tone::kStrong);
  page.Line(rows.empty()
                ? "  No true cause is recorded yet: see `walkdown incidents feedback`."
                : line("cause", "confidence", "judged", "right", "wrong part", "wrong cause", "at least"),
            Tone::kFaint);
  for (const Value row : rows)
    page.Line(line(row["cause"].Text(), row["confidence"].Text(), row["judged"].Text(), row["right"].Text(),
                   row["wrong_part"].Text(), row["wrong_cause"].Text(),
                   fmt::format("{:.0f}%", 100 * row["at_least"].Number().value_or(0))));
  return page.text();
}

}  // namespace walkdown::inline cli
