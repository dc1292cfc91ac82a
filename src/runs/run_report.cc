#include "runs/run_report.h"

#include <fmt/format.h>

#include "diagnose/diagnose.h"
#include "report/chart_json.h"

namespace walkdown::inline runs {
namespace {

Stacks ProfileOf(const TestRun* run, const RunFiles& files, std::vector<std::string>& notes) {
  if (run == nullptr || !run->files.contains(run_file::kProfile)) return {};
  const Result<std::string> text = files(*run, run_file::kProfile);
  Result<Stacks> stacks = IfOk(text, [&] { return ParseFolded(*text); });
  if (!stacks)
    notes.push_back(
        fmt::format("The profile of run {} cannot be read: {}", run->id, ToString(stacks.error())));
  return stacks.value_or(Stacks());
}

Json BriefJson(const TestRun* run) {
  if (run == nullptr) return nullptr;
  return {{"id", run->id}, {"commit", TextOrNull(run->commit)}, {"commit_url", TextOrNull(run->commit_url)}};
}

Json RunJson(const TestRun& run, const std::map<std::string, std::string>& links) {
  Json json = BriefJson(&run);
  json.update({{"test", run.test},
               {"state", ToString(run.state)},
               {"ending", TextOrNull(run.ending)},
               {"anomalous", run.anomalous},
               {"accepted", run.accepted},
               {"start", Rfc3339(run.start)},
               {"seconds", Rounded(run.seconds)},
               {"host", run.host},
               {"gpus", run.gpus},
               {"branch", TextOrNull(run.branch)},
               {"ci_job_id", TextOrNull(run.ci_job_id)},
               {"ci_url", TextOrNull(run.ci_url)},
               {"test_run_id", TextOrNull(run.test_run_id)},
               {"trace_id", run.trace_id},
               {"links", links}});
  return json;
}

Json FlakyJson(const FlakyGpu& gpu) {
  return {{"uuid", gpu.uuid},
          {"host", gpu.host},
          {"runs", gpu.runs},
          {"failures", gpu.failures},
          {"other_runs", gpu.other_runs},
          {"other_failures", gpu.other_failures}};
}

Json SloJson(const Slo& slo) {
  constexpr std::size_t kMostOffenders = 100;
  const auto offender = [](const auto& one) {
    return Json{{"id", one.first->id}, {"test", one.first->test}, {"detail", one.second}};
  };
  return {
      {"name", slo.name},
      {"objective", slo.objective},
      {"state", slo.State()},
      {"budget", slo.budget},
      {"measured", slo.measured},
      {"unmeasured", slo.unmeasured},
      {"offending", slo.offenders.size()},
      {"offenders",
       ArrayOf(std::span(slo.offenders).first(std::min(slo.offenders.size(), kMostOffenders)), offender)}};
}

}  // namespace

std::map<std::string, std::string> LinksOf(const TestRun& run, const RunPlace& place) {
  std::map<std::string, std::string> links;
  const bool served = !place.server.empty();
  const std::string page = fmt::format("{}/run?id={}", place.server, run.id);
  if (served) links["page"] = page;
  for (const auto& [name, file] :
       {std::pair("metrics", run_file::kEvidence), std::pair("log", run_file::kLog),
        std::pair("traces", run_file::kTraces), std::pair("profile", run_file::kOtherProfile),
        std::pair("profile", run_file::kProfile)}) {
    if (run.files.contains(file))
      links[name] =
          served ? fmt::format("{}#{}", page, name) : fmt::format("{}/{}/{}", place.folder, run.id, file);
  }
  return links;
}

RunReport ReportOn(const TestRun& run, std::span<const TestRun> all, const RunFiles& files,
                   const RunPlace& place, const CompareOptions& options) {
  const Result<Evidence> evidence = EvidenceOf(run, files);
  const Verdict diagnosis = evidence ? Diagnose(*evidence) : Verdict();
  RunReport report{.comparison = Compare(run, all, &diagnosis, options), .links = LinksOf(run, place)};
  Comparison& comparison = report.comparison;
  if (!evidence)
    comparison.notes.push_back("Its evidence cannot be read, so Xids and link errors were not looked for: " +
                               ToString(evidence.error()));
  report.profile = ProfileOf(&run, files, comparison.notes);
  if (!report.profile.empty())
    report.good_profile = ProfileOf(comparison.good_profile, files, comparison.notes);
  if (comparison.Slower() && comparison.verdict != RunVerdict::kMachine && !report.good_profile.empty())
    report.functions = FunctionsThatGrew(report.good_profile, report.profile);
  return report;
}

Json ComparisonJson(const RunReport& report) {
  const Comparison& comparison = report.comparison;
  const auto figure = [](const FigureJudgement& one) {
    return Json{{"name", one.name},
                {"unit", one.figure.unit},
                {"value", one.figure.value},
                {"usual", Rounded(one.usual)},
                {"worse", Rounded(one.worse)},
                {"noticeable", Rounded(one.noticeable)},
                {"worse_by", Rounded(one.InOwnTerms(one.worse))},
                {"noticeable_from", Rounded(one.InOwnTerms(one.noticeable))},
                {"regressed", one.regressed}};
  };
  const auto cause = [](const RunCause& one) {
    constexpr auto kBlames = std::to_array<std::string_view>({"machine", "environment", "doubt"});
    return Json{{"kind", kBlames.at(static_cast<std::size_t>(one.blame))},
                {"cause", one.cause},
                {"part", one.part},
                {"text", one.text}};
  };
  const auto function = [](const GrownFunction& one) {
    return Json{{"name", one.name}, {"samples", one.samples}, {"usual_samples", one.usual_samples}};
  };
  const std::optional<GrownSpan>& span = comparison.span;
  return {{"schema", "walkdown.compare/1"},
          {"verdict", ToString(comparison.verdict)},
          {"summary", comparison.summary},
          {"rerun", comparison.rerun},
          {"run", RunJson(*comparison.run, report.links)},
          {"failed_cases", comparison.run->failed_cases},
          {"baseline_runs", comparison.baseline.size()},
          {"figures", ArrayOf(comparison.figures, figure)},
          {"causes", ArrayOf(comparison.causes, cause)},
          {"span", span ? Json{{"name", span->name},
                               {"seconds", Rounded(span->seconds)},
                               {"usual_seconds", Rounded(span->usual_seconds)}}
                        : Json()},
          {"functions", ArrayOf(report.functions, function)},
          {"first_bad", BriefJson(comparison.first_bad)},
          {"last_good", BriefJson(comparison.last_good)},
          {"good_profile", BriefJson(comparison.good_profile)},
          {"flaky_gpus", ArrayOf(comparison.flaky_gpus, FlakyJson)},
          {"notes", comparison.notes}};
}

Json RunListJson(const Runs& listed, std::span<const TestRun> all, const std::vector<Slo>& slos,
                 const RunPlace& place) {
  std::set<std::string> tests;
  for (const TestRun& run : all) tests.insert(run.test);
  return {{"schema", "walkdown.runs/1"},
          {"tests", tests},
          {"runs", ArrayOf(listed, [&](const TestRun* run) { return RunJson(*run, LinksOf(*run, place)); })},
          {"flaky_gpus", ArrayOf(FindFlakyGpus(all), FlakyJson)},
          {"slos", ArrayOf(slos, SloJson)}};
}

}  // namespace walkdown::inline runs
