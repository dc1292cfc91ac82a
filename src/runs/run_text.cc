// A comparison for a terminal, a pull request and a CI system.
#include <fmt/format.h>

#include <pugixml.hpp>
#include <sstream>

#include "base/text.h"
#include "diagnose/fact.h"
#include "report/markdown.h"
#include "report/page.h"
#include "runs/run_report.h"

namespace walkdown::inline runs {
namespace {

constexpr std::size_t kMostRows = 10;

struct FigureRow {
  std::string name;
  std::string text;
  std::string link;
};

std::string Amount(double value, const std::string& unit) {
  return unit == "s" ? FormatDuration(FromSeconds(value))
                     : std::string(Trim(fmt::format("{} {}", Figure(value), unit)));
}

std::string CommitOf(const TestRun& run) {
  return run.commit.empty() ? "run " + run.id : "commit " + run.commit.substr(0, 12);
}

// The most telling first.
std::vector<FigureRow> RowsOf(const RunReport& report) {
  const Comparison& comparison = report.comparison;
  const TestRun& run = *comparison.run;
  std::vector<FigureRow> rows;
  for (const FigureJudgement& one : comparison.figures) {
    if (rows.empty() || (one.regressed && rows.size() < kMostRows))
      rows.push_back(
          {"Figure", fmt::format("{}: {}, usually {}", one.name, Amount(one.figure.value, one.figure.unit),
                                 Amount(one.usual, one.figure.unit))});
  }
  if (!run.failed_cases.empty()) rows.push_back({"Failed", Excerpt(Join(run.failed_cases, ", "), 300)});
  for (const RunCause& cause : comparison.causes)
    rows.push_back({cause.blame == Blame::kDoubt ? "Maybe" : "Cause",
                    fmt::format("{} at {}: {}", cause.cause, cause.part, cause.text)});
  if (const std::optional<GrownSpan>& span = comparison.span)
    rows.push_back({"Span", fmt::format("{} took {} outside its children, usually {}", span->name,
                                        Amount(span->seconds, "s"), Amount(span->usual_seconds, "s"))});
  for (const GrownFunction& function : report.functions)
    rows.push_back({"Function", fmt::format("{} has {} samples, against {} in a good run", function.name,
                                            function.samples, function.usual_samples)});
  if (comparison.first_bad != nullptr && comparison.last_good != nullptr) {
    rows.push_back({"First bad", CommitOf(*comparison.first_bad), comparison.first_bad->commit_url});
    rows.push_back({"Last good", CommitOf(*comparison.last_good), comparison.last_good->commit_url});
  }
  for (const FlakyGpu& gpu : comparison.flaky_gpus) {
    if (run.state == RunState::kPassed || !run.gpus.contains(gpu.uuid))
      rows.push_back({"Flaky GPU", ToString(gpu)});
  }
  rows.push_back({"Run", fmt::format("{} on {}", run.id, run.host), run.ci_url});
  if (!run.commit.empty())
    rows.push_back({"Commit", run.commit + (run.branch.empty() ? "" : " on " + run.branch), run.commit_url});
  for (const auto& [name, link] : report.links) {
    const bool url = link.starts_with("http");
    rows.push_back({std::string(1, static_cast<char>(name[0] - 'a' + 'A')) + name.substr(1),
                    url && name == "traces" ? run.trace_id : link, url ? link : ""});
  }
  for (const std::string& note : comparison.notes) rows.push_back({"Note", note});
  return rows;
}

// Nothing in it can end a Markdown link.
std::string LinkTarget(std::string_view url) {
  std::string target;
  for (const char c : url)
    target += IsAlphanumeric(c) || std::string_view("-._~:/?#@=&%+").contains(c)
                  ? std::string(1, c)
                  : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  return target;
}

bool Fails(const Comparison& comparison) {
  return comparison.run->state != RunState::kPassed || comparison.verdict == RunVerdict::kCode;
}

}  // namespace

std::string ComparisonText(const RunReport& report, bool colour) {
  const Comparison& comparison = report.comparison;
  Page page(colour);
  const Tone calm = comparison.verdict == RunVerdict::kSame ? Tone::kGood : Tone::kDoubtful;
  std::string verdict(ToString(comparison.verdict));
  for (char& c : verdict) c = c == '_' ? ' ' : static_cast<char>(c - 'a' + 'A');
  page.Write(fmt::format("{:<9} ", verdict), Fails(comparison) ? Tone::kBad : calm)
      .Line(comparison.summary, Tone::kStrong);
  for (const FigureRow& row : RowsOf(report))
    page.Write(fmt::format("{:<10}", row.name), Tone::kFaint)
        .Line(row.link.empty() || row.link == row.text ? row.text : row.text + "  " + row.link);
  return page.text();
}

std::string ComparisonMarkdown(const RunReport& report) {
  const Comparison& comparison = report.comparison;
  std::string text = fmt::format("### walkdown: {}\n\n{}\n\n", MarkdownText(ToString(comparison.verdict)),
                                 MarkdownCode(comparison.summary));
  for (const FigureRow& row : RowsOf(report)) {
    const std::string code = MarkdownCode(row.text);
    text += fmt::format("- **{}:** {}\n", row.name,
                        row.link.empty() ? code : fmt::format("[{}]({})", code, LinkTarget(row.link)));
  }
  return text;
}

// The test's own result is one case and its speed another, so that no verdict on speed can hide a failure.
std::string ComparisonJunit(const RunReport& report) {
  const Comparison& comparison = report.comparison;
  const TestRun& run = *comparison.run;
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  suite.append_attribute("name") = "walkdown";
  std::map<std::string, int> counts;
  const auto add = [&](const char* name, const std::string& outcome) {
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") = Printable(run.test).c_str();
    test.append_attribute("name") = name;
    test.append_attribute("time") = fmt::format("{:.3f}", run.seconds).c_str();
    ++counts[outcome];
    if (outcome.empty()) return;
    pugi::xml_node detail = test.append_child(outcome.c_str());
    detail.append_attribute("message") = Printable(comparison.summary).c_str();
    detail.text() = ComparisonText(report, false).c_str();
  };
  add("result", run.state == RunState::kPassed ? "" : "failure");
  const char* const unsure = comparison.verdict == RunVerdict::kSame ? "" : "skipped";
  add("performance", comparison.verdict == RunVerdict::kCode && comparison.Slower() ? "failure" : unsure);
  suite.append_attribute("tests") = 2;
  suite.append_attribute("failures") = counts["failure"];
  suite.append_attribute("skipped") = counts["skipped"];
  std::ostringstream xml;
  document.save(xml, "  ");
  return xml.str();
}

std::string RunListText(const Runs& listed, std::span<const TestRun> all, const std::vector<Slo>& slos,
                        const RunPlace& place, bool colour) {
  Page page(colour);
  for (const Slo& slo : slos) {
    page.Write(fmt::format("{:<9}", slo.State()), slo.State() == "missed" ? Tone::kBad : Tone::kStrong)
        .Line(fmt::format("{}: {} of {} measured", slo.objective, slo.offenders.size(), slo.measured));
    for (const auto& [run, detail] :
         std::span(slo.offenders).first(std::min(slo.offenders.size(), kMostRows)))
      page.Line(fmt::format("           {}  {}  {}", run->id, run->test, detail));
  }
  for (const FlakyGpu& gpu : FindFlakyGpus(all)) page.Write("flaky    ", Tone::kBad).Line(ToString(gpu));
  page.Heading(listed.empty() ? "No run matches." : "Runs, the newest first");
  for (const TestRun* const run : listed) {
    page.Line(fmt::format("{}  {}  {}{}{}  {}  {}", run->id, run->test, ToString(run->state),
                          run->anomalous ? ", slow" : "", run->accepted ? ", accepted" : "",
                          Amount(run->seconds, "s"), Trim(run->commit.substr(0, 12) + " " + run->ci_job_id)));
    for (const auto& [name, link] :
         listed.size() <= kMostRows ? LinksOf(*run, place) : std::map<std::string, std::string>())
      page.Line(fmt::format("  {:<8} {}", name, link), Tone::kFaint);
  }
  return page.text();
}

}  // namespace walkdown::inline runs
