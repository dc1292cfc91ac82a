// Test runs, their comparisons and their files.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "formats/line_prefix.h"
#include "report/chart_json.h"
#include "runs/run_report.h"
#include "server/routes/parameters.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"
#include "server/routes/span_json.h"
#include "server/run_store.h"
#include "survey/charts.h"

namespace walkdown::inline server {
namespace {

// Of the host, its disks and the run's GPUs.
Json ChartsOf(const TestRun& run, const RunFiles& files) {
  constexpr std::size_t kMostCharts = 24;
  constexpr auto kShown = std::to_array<Signal>(
      {Signal::kGpuUtilisation, Signal::kSmClock, Signal::kNvlinkThroughput, Signal::kCpuPressure,
       Signal::kCpuSteal, Signal::kIoPressure, Signal::kReadTime, Signal::kTxBytes});
  const Result<Evidence> evidence = EvidenceOf(run, files);
  ChartSet all;
  for (const PartKind kind :
       {PartKind::kHost, PartKind::kGpu, PartKind::kDisk, PartKind::kMount, PartKind::kNic}) {
    for (const PartIndex part : evidence ? evidence->graph.OfKind(kind) : std::vector<PartIndex>()) {
      if (kind == PartKind::kGpu && !run.gpus.contains(evidence->graph[part].name)) continue;
      ChartSet own = ChartsOfPart(*evidence, part);
      all.times = std::move(own.times);
      std::ranges::copy_if(own.charts, std::back_inserter(all.charts), [&](const Chart& chart) {
        return all.charts.size() < kMostCharts &&
               std::ranges::any_of(
                   chart.values, [](std::optional<double> value) { return value > 0; }) &&
               std::ranges::any_of(
                   kShown, [&](Signal signal) { return Describe(signal).name == chart.title; });
      });
    }
  }
  return ChartsValue(all);
}

Json SpansOf(const TestRun& run, const RunFiles& files) {
  constexpr std::size_t kMostSpans = 1000;
  std::vector<Span> spans = SpansIn(files(run, run_file::kTraces).value_or("")).value_or(std::vector<Span>());
  std::ranges::stable_sort(spans, std::greater(), [](const Span& span) { return span.time.Length(); });
  spans.resize(std::min(spans.size(), kMostSpans));
  return ArrayOf(spans, SpanJson);
}

Json LogTail(const TestRun& run, const RunFiles& files) {
  constexpr std::size_t kBytes = std::size_t{64} << 10U;
  const std::string log = files(run, run_file::kLog).value_or("");
  std::vector<std::string> lines;
  std::size_t room = kBytes;
  for (std::string_view rest = log; !rest.empty() && room > 0;) {
    if (rest.ends_with('\n')) rest.remove_suffix(1);
    const std::size_t start = rest.rfind('\n') + 1;
    const std::string line = AsLastDrawn(rest.substr(start));
    lines.push_back(Printable(std::string_view(line).substr(line.size() - std::min(line.size(), room))));
    room -= std::min(room, line.size() + 1);
    rest = rest.substr(0, start);
  }
  std::ranges::reverse(lines);
  return lines;
}

Json HistoryJson(const RunReport& report, std::span<const TestRun> all) {
  constexpr std::size_t kMostPoints = 100;
  const TestRun& run = *report.comparison.run;
  const std::string name =
      report.comparison.figures.empty() ? kWallTime : report.comparison.figures.front().name;
  Json points = Json::array();
  for (const TestRun& one : std::views::reverse(all)) {
    if (one.test != run.test || one.hardware != run.hardware || one.start > run.start ||
        points.size() == kMostPoints)
      continue;
    if (name == kWallTime || one.figures.contains(name))
      points.push_back({{"id", one.id},
                        {"state", ToString(one.state)},
                        {"anomalous", one.anomalous},
                        {"value", name == kWallTime ? one.seconds : one.figures.at(name).value}});
  }
  return {
      {"figure", name}, {"unit", name == kWallTime ? "s" : run.figures.at(name).unit}, {"points", points}};
}

}  // namespace

Result<HttpReply> RunRoutes::PostRun(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const TestRun run, run_store.Add(call.body, now()));
  return HttpReply{.status = 201,
                   .body = Dump({{"schema", "walkdown.run-stored/1"},
                                 {"id", run.id},
                                 {"url", LinksOf(run, {base_url()}).at("page")}})};
}

Result<HttpReply> RunRoutes::PostRunAction(const HttpCall&, std::string_view rest) const {
  const std::string_view id = Before(rest, "/");
  if (After(rest, "/") != "accept") return Failure(ErrorKind::kNotFound, "expected /api/v1/runs/ID/accept");
  TRY(run_store.Accept(id));
  return HttpReply{.body = Dump({{"schema", "walkdown.run-stored/1"},
                                 {"id", id},
                                 {"url", LinksOf({.id = std::string(id)}, {base_url()}).at("page")}})};
}

Result<HttpReply> RunRoutes::GetRuns(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::int64_t limit, NumberIn(call, "limit", 100, 1000));
  const RunStore::Snapshot all = run_store.runs();
  const Runs listed = SelectRuns(*all, {call.Query("test"), call.Query("ci_job"), call.Query("commit")},
                                 static_cast<std::size_t>(limit));
  const std::vector<Slo> slos = JudgeSlos(*all, settings.Get()->slos, now());
  TRY_ASSIGN(const std::string format, OneOf(call, "format", {"json", "text"}));
  if (format == "text")
    return HttpReply{.content_type = "text/plain; charset=utf-8",
                     .body = RunListText(listed, *all, slos, {base_url()}, false)};
  return CompactJson(call, RunListJson(listed, *all, slos, {base_url()}));
}

// What a comparison needs, for `walkdown compare --server`: the test's own runs, and others for their GPUs.
Result<HttpReply> RunRoutes::GetManifests(const HttpCall& call, std::string_view) const {
  constexpr std::size_t kOfTheTest = 1000;
  constexpr std::size_t kOfOthers = 2000;
  const RunStore::Snapshot all = run_store.runs();
  const auto named = std::ranges::find(*all, call.Query("run"), &TestRun::id);
  const std::string test = named == all->end() ? call.Query("test") : named->test;
  std::set<const TestRun*> chosen = NeededForHistory(*all, test);
  if (named != all->end()) chosen.insert(&*named);
  for (const Runs& some : {SelectRuns(*all, {test}, kOfTheTest), SelectRuns(*all, {}, kOfOthers)})
    chosen.insert(some.begin(), some.end());
  HttpReply reply{.content_type = "application/json-seq"};
  for (const TestRun* const run : chosen) reply.body += "\x1e" + ManifestOf(*run);
  return Compressed(call, std::move(reply));
}

Result<HttpReply> RunRoutes::GetRun(const HttpCall& call, std::string_view rest) const {
  const RunStore::Snapshot all = run_store.runs();
  const RunFiles& files = run_store.files();
  const auto run = std::ranges::find(*all, Before(rest, "/"), &TestRun::id);
  if (run == all->end())
    return Failure(ErrorKind::kNotFound, "there is no run " + Excerpt(Before(rest, "/")));
  if (const std::string name(After(rest, "/")); !name.empty()) {
    TRY_ASSIGN(std::string bytes, ExportOf(*run, name, files));
    return Download(name, "application/octet-stream", std::move(bytes));
  }
  const RunReport report = ReportOn(*run, *all, files, {base_url()});
  Json json{{"schema", "walkdown.run-detail/1"},    {"comparison", ComparisonJson(report)},
            {"history", HistoryJson(report, *all)}, {"profile", report.profile},
            {"good_profile", report.good_profile},  {"files", run->files},
            {"spans", SpansOf(*run, files)},        {"log", LogTail(*run, files)}};
  json.update(ChartsOf(*run, files));
  return CompactJson(call, json);
}

}  // namespace walkdown::inline server
