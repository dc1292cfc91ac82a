#include "remediate/remediation_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/time.h"
#include "formats/tree.h"
#include "report/page.h"

namespace walkdown::inline remediate {
namespace {

// "cordoned 3, drained 2"
std::string Tally(Value counts, bool as_durations = false) {
  std::vector<std::string> items;
  for (const auto& [name, value] : counts.Members())
    items.push_back(name + " " +
                    (as_durations ? FormatDuration(FromSeconds(value.Number().value_or(0))) : value.Text()));
  return items.empty() ? "none" : Join(items, ", ");
}

void WriteFunnel(Page& page, Value document) {
  page.Heading("Faults");
  for (const auto& [step, count] : document["funnel"].Members())
    page.Line(fmt::format("  {:>6} {}", count.Text(), step));
  page.Line();
  page.Line("Mean time to repair: " + Tally(document["mttr_seconds"], true));
}

std::string ProgressOf(Value plan) {
  const bool dry_run = plan["dry_run"].Integer() == 1;
  std::vector<std::string> actions;
  for (const Value action : plan["actions"].Items()) actions.push_back(action.Text());
  std::string text = fmt::format("{} the step \"{}\".", dry_run ? "It would have reached" : "It reached",
                                 plan["reached"].Text());
  if (!actions.empty())
    text += fmt::format(" {}: {}.", dry_run ? "It would have run" : "It ran", Join(actions, ", "));
  return dry_run ? text + " Nothing was changed." : text;
}

std::string StateOf(Value plan) {
  const std::string why = plan["why"] ? ": " + plan["why"].Text() : "";
  if (plan["outcome"])
    return fmt::format("It ended at {} as \"{}\"{}", plan["since"].Text(), plan["outcome"].Text(), why);
  return fmt::format("Since {} its phase is \"{}\"{}", plan["since"].Text(), plan["phase"].Text(), why);
}

void WritePlans(Page& page, Value plans) {
  for (const Value plan : plans.Items()) {
    const Value fault = plan["faults"].First();
    const std::size_t others = plan["faults"].Items().size() - 1;
    page.Line(fmt::format("  {}{} {}: {} on {}{}", plan["id"].Text(),
                          plan["dry_run"].Integer() == 1 ? " (dry run)" : "",
                          plan["host"] ? plan["host"].Text() : "no host", fault["cause"].Text(),
                          fault["part"].Text(), others > 0 ? fmt::format(", and {} more", others) : ""),
              Tone::kStrong);
    page.Line("    " + ProgressOf(plan));
    page.Line("    " + StateOf(plan));
  }
  if (plans.Items().empty()) page.Line("  none");
}

void WriteStatus(Page& page, Value status) {
  const std::string stage = status["stage"].Text();
  page.Line((stage == "dry-run" ? "Dry run: nothing is changed" : "Armed to " + stage) +
                (status["armed_by"]
                     ? fmt::format(", by {} at {}", status["armed_by"].Text(), status["armed_at"].Text())
                     : ""),
            Tone::kStrong);
  if (status["paused"]) page.Line("Paused: " + status["paused"].Text(), Tone::kBad);
  const Value breaker = status["breaker"];
  if (breaker["tripped"])
    page.Line(fmt::format("The breaker tripped at {}: {}", breaker["tripped"].Text(), breaker["why"].Text()),
              Tone::kBad);
  if (breaker["cannot_reset"]) page.Line("It cannot be reset now, since " + breaker["cannot_reset"].Text());
  if (const Value limits = breaker["limits"]) {
    page.Line(fmt::format("Out of service: {} of at most {}. Cordoned within rate_window: {} of at most {}",
                          limits["out_of_service"].Text(), limits["cap"].Text(),
                          limits["taken_lately"].Text(), limits["rate_limit"].Text()));
    page.Line(fmt::format("Coverage: {} of {} nodes in service. Scheduler: {}",
                          status["coverage"]["covered"].Text(), status["coverage"]["expected"].Text(),
                          status["scheduler"] ? status["scheduler"].Text() : "none"));
  }
  WriteFunnel(page, status);
  page.Heading("Open plans");
  WritePlans(page, status["plans"]);
  if (status["abandoned"].Items().empty()) return;
  page.Heading("Plans that ended while their fault stands: `walkdown remediate retry PLAN` renews one");
  WritePlans(page, status["abandoned"]);
}

void WriteReport(Page& page, Value report) {
  const bool done = report["dry_run"].Integer() == 0;
  page.Line(report["fleet"] ? fmt::format("A rehearsal of {:g} days on {} nodes",
                                          report["days"].Number().value_or(0), report["fleet"].Text())
                            : fmt::format("What {} done since {}", done ? "was" : "would have been",
                                          report["from"].Text()),
            Tone::kStrong);
  page.Line(fmt::format("{} of {} faults {} to a cordon", report["funnel"]["cordoned"].Text(),
                        report["funnel"]["detected"].Text(), done ? "led" : "would have led"));
  page.Line(fmt::format("Most nodes held at once: {}. Breaker trips: {}",
                        report["peak_out_of_service"].Text(), report["breaker_trips"].Text()));
  page.Line("Actions: " + Tally(report["actions"]));
  page.Line("Outcomes: " + Tally(report["outcomes"]));
  WriteFunnel(page, report);
  if (!report["plans"]) return;
  page.Heading("Plans");
  WritePlans(page, report["plans"]);
}

void WriteHistory(Page& page, Value history) {
  std::vector<Value> entries = history["entries"].Items();
  std::ranges::reverse(entries);
  for (const Value entry : entries) {
    page.Write(entry["time"].Text() + " ", Tone::kFaint);
    if (entry["dry_run"].Integer() == 1) page.Write("(dry run) ");
    if (entry["plan"]) page.Write(fmt::format("plan {} {} ", entry["plan"].Text(), entry["host"].Text()));
    page.Write(entry["what"].Text(), Tone::kStrong);
    page.Line((entry["owner"] ? ", by " + entry["owner"].Text() : "") +
              (entry["credential"] ? " (" + entry["credential"].Text() + ")" : "") +
              (entry["why"].Text().empty() ? "" : ": " + entry["why"].Text()));
  }
  if (entries.empty()) page.Line("The ledger is empty.");
}

}  // namespace

std::string RemediationText(const std::string& json, bool colour) {
  const Tree tree = ParseJson(json).value_or(Tree{{TreeNode()}});
  const Value document = tree.Root();
  Page page(colour);
  if (document["stage"]) {
    WriteStatus(page, document);
  } else if (document["funnel"]) {
    WriteReport(page, document);
  } else if (document["entries"]) {
    WriteHistory(page, document);
  } else {
    page.Line("Plans", Tone::kStrong);
    WritePlans(page, document["plans"]);
  }
  return page.text();
}

}  // namespace walkdown::inline remediate
