#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "report/page.h"
#include "report/terminal.h"

namespace walkdown::inline report {
namespace {

void Field(Page& page, std::string_view name, std::string_view value) {
  page.Write(fmt::format("{:<8}", name), Tone::kStrong).Line(value);
}

std::string Since(const Finding& finding) {
  return finding.onset ? "since " + Rfc3339(*finding.onset) : "onset unknown";
}

std::string_view RerunAdvice(Rerun rerun) {
  switch (rerun) {
    case Rerun::kHelps: return "Running it again will help.";
    case Rerun::kHelpsElsewhere: return "Running it again on other hardware will help.";
    case Rerun::kFailsAgain: return "Running it again unchanged will not help.";
    case Rerun::kMayHelp: break;
  }
  return "Running it again may help.";
}

// Causes with one action share it, and different actions each name their part.
std::string Actions(std::span<const Finding> causes) {
  std::vector<std::string> actions;
  std::set<std::string_view> told;
  for (const Finding& cause : causes) {
    if (told.insert(cause.action).second)
      actions.push_back(fmt::format("For {}: {}", cause.part, cause.action));
  }
  return actions.size() == 1 ? causes.front().action : Join(actions, " ");
}

void WriteAnswer(Page& page, const Verdict& verdict, const std::vector<Finding>& causes) {
  constexpr std::size_t kNamedAtTop = 3;
  if (causes.empty()) {
    const bool healthy = verdict.outcome == Outcome::kHealthy;
    page.Write(healthy ? "HEALTHY" : "INCONCLUSIVE", healthy ? Tone::kGood : Tone::kDoubtful)
        .Line(" " + verdict.summary);
    Field(page, "Drain", "nothing");
    if (verdict.next_step) {
      Field(page, "Missing", verdict.next_step->missing);
      Field(page, "Get it", verdict.next_step->command);
    }
    Field(page, "Checked",
          fmt::format("{} ruled out, {} not checked, {}", Count(verdict.ruled_out.size(), "cause"),
                      verdict.not_checked.size(), Count(verdict.findings.size(), "warning")));
    return;
  }
  std::vector<std::string> parts;
  std::vector<std::string> names;
  const std::span named = std::span(causes).first(std::min(causes.size(), kNamedAtTop));
  for (const Finding& cause : named) {
    parts.push_back(cause.part);
    names.push_back(fmt::format("{} ({}, {}, owner: {})", cause.cause.name(), ToString(cause.confidence),
                                Since(cause), ToString(cause.owner)));
  }
  if (causes.size() > kNamedAtTop) parts.push_back(fmt::format("and {} more", causes.size() - kNamedAtTop));
  page.Write("FAULT   ", Tone::kBad).Line(verdict.summary);
  Field(page, "Part", Join(parts, "; "));
  Field(page, "Cause", Join(names, "; "));
  Field(page, "Drain", verdict.drain.empty() ? "nothing" : CompressHostList(verdict.drain));
  Field(page, "Do", fmt::format("{} {}", Actions(named), RerunAdvice(causes.front().rerun)));
}

void WriteCitations(Page& page, const std::vector<Citation>& citations) {
  for (const Citation& citation : citations) {
    page.Line(fmt::format("  {:<12}{}", ToString(citation.layer), citation.text));
    page.Line(fmt::format("  {:<12}{}", "", citation.source), Tone::kFaint);
  }
}

void WriteGrounds(Page& page, const std::vector<Ground>& grounds) {
  for (const Ground& ground : grounds)
    page.Line(fmt::format("  {:<12}{}: {}", ToString(ground.aspect), ground.holds ? "for" : "against",
                          ground.text));
}

void WriteWalkDown(Page& page, const Finding& finding) {
  page.Heading("Walk-down: " + finding.headline);
  WriteCitations(page, finding.evidence);
  page.Line(fmt::format("  {:<12}{}", "why", finding.why));
  WriteGrounds(page, finding.grounds);
  if (finding.chain.size() > 1) page.Line(fmt::format("  {:<12}{}", "chain", HopsText(finding.chain, " > ")));
  if (finding.suspect_end)
    page.Line(fmt::format("  {:<12}the optic in {}", "swap first", *finding.suspect_end));
}

void WriteNextSteps(Page& page, const Verdict& verdict, const std::vector<Finding>& causes) {
  if (!causes.front().victims.empty()) {
    page.Heading("Victims: do not drain");
    page.Line("  " + CompressHostList(causes.front().victims));
  }
  if (!verdict.drain.empty()) {
    page.Heading("Restart the job with");
    page.Line("  --exclude=" + ShellQuoted(CompressHostList(verdict.drain)));
  }
  std::set<CauseId> told;
  for (const Finding& cause : causes) {
    if (!told.insert(cause.cause).second) continue;

    page.Heading(fmt::format("To confirm {}", cause.cause.name()));
    page.Paragraph(cause.confirm, 2);
    if (told.size() > 1) page.Paragraph(fmt::format("Then: {}", cause.action), 2);
  }
}

void WriteChanges(Page& page, const std::vector<Change>& changes) {
  page.Heading("Changed since the baseline");
  if (changes.empty()) page.Line("  Nothing that both runs show.");
  for (const Change& change : changes) {
    page.Line(fmt::format("  {:<12}{}: {} -> {}", change.kind, change.what, change.before, change.after));
    page.Line(fmt::format("  {:<12}{}", "", change.source), Tone::kFaint);
  }
}

void WriteAttempts(Page& page, const std::vector<AttemptNote>& attempts) {
  constexpr std::size_t kListed = 10;
  page.Heading("Other attempts (--attempt N judges one)");
  for (const AttemptNote& attempt : std::span(attempts).last(std::min(attempts.size(), kListed))) {
    page.Line(fmt::format("  {:<12}{}{}{}", attempt.number, attempt.cause.name(),
                          attempt.cause.empty() ? "" : ": ",
                          attempt.quote.empty() ? "no error" : attempt.quote));
    if (!attempt.source.empty()) page.Line(fmt::format("  {:<12}{}", "", attempt.source), Tone::kFaint);
  }
}

void WriteTests(Page& page, const std::vector<TestNote>& tests) {
  const bool same_hosts =
      std::ranges::count(tests, tests.front().hosts, &TestNote::hosts) == std::ssize(tests);
  page.Heading("Tests");
  for (const auto& [name, status, hosts, text] : tests) {
    std::string said = status;
    std::ranges::replace(said, '_', ' ');
    page.Line(fmt::format("  {:<15}{}{}{}{}", name, said, same_hosts ? "" : " on " + hosts,
                          text.empty() ? "" : ": ", text));
  }
}

void WriteFoldedNeeds(Page& page, const std::vector<CauseNote>& not_checked) {
  std::map<Telemetry, std::size_t> counts;
  for (const CauseNote& note : not_checked) ++counts[note.shown_by];
  std::vector<std::string> needs;
  for (const auto& [telemetry, count] : counts)
    needs.push_back(fmt::format("{} on {}", count, ToString(telemetry)));
  page.Paragraph(fmt::format("{} would need more data: {}. --all lists each, with what it needs.",
                             Count(not_checked.size(), "cause"), Join(needs, ", ")),
                 2);
}

void WriteLimits(Page& page, const Verdict& verdict, Needs needs) {
  if (!verdict.ruled_out.empty()) {
    std::vector<std::string> names;
    for (const CauseNote& note : verdict.ruled_out) names.emplace_back(note.cause.name());
    page.Heading("Ruled out");
    page.Paragraph(Join(names, ", "), 2);
  }
  if (!verdict.not_checked.empty() || !verdict.blind.empty()) page.Heading("Not checked");
  if (!verdict.blind.empty()) page.Line("  No GPU telemetry from " + CompressHostList(verdict.blind));
  if (needs == Needs::kEach) {
    for (const CauseNote& note : verdict.not_checked)
      page.Line(fmt::format("  {:<18}needs {}", note.cause.name(), note.text));
  } else if (!verdict.not_checked.empty()) {
    WriteFoldedNeeds(page, verdict.not_checked);
  }
  if (!verdict.rules.empty()) page.Heading("Site rules used");
  for (const auto& [name, where] : verdict.rules) page.Line(fmt::format("  {}: {}", name, where));
  page.Footnotes(verdict.unread, verdict.notes);
}

}  // namespace

std::string AnswerText(const Verdict& verdict) {
  Page page(false);
  std::vector<Finding> causes = verdict.findings;
  std::erase_if(causes, [](const Finding& finding) { return finding.role != Role::kRootCause; });
  WriteAnswer(page, verdict, causes);
  return page.text();
}

std::string VerdictText(const Verdict& verdict, bool colour, Needs needs) {
  Page page(colour);
  std::vector<Finding> causes;
  std::vector<Finding> warnings;
  for (const Finding& finding : verdict.findings)
    (finding.role == Role::kRootCause ? causes : warnings).push_back(finding);
  WriteAnswer(page, verdict, causes);
  for (const Finding& cause : causes) WriteWalkDown(page, cause);
  if (!causes.empty()) WriteNextSteps(page, verdict, causes);
  if (causes.empty() && !verdict.symptoms.empty()) {
    page.Heading("Symptom");
    WriteCitations(page, verdict.symptoms);
  }
  for (const Finding& warning : warnings) {
    page.Heading(fmt::format("Warning, not the cause: {} ({}, {})", warning.headline, warning.cause.name(),
                             Since(warning)));
    WriteCitations(page, warning.evidence);
    page.Line(fmt::format("  {:<12}{}", "why not", warning.why));
    WriteGrounds(page, warning.grounds);
  }
  if (!verdict.tests.empty()) WriteTests(page, verdict.tests);
  if (verdict.changes) WriteChanges(page, *verdict.changes);
  if (!verdict.other_attempts.empty()) WriteAttempts(page, verdict.other_attempts);
  WriteLimits(page, verdict, needs);
  return page.text();
}

}  // namespace walkdown::inline report
