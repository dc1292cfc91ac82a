#include "runs/run_export.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "profile/stacks.h"

namespace walkdown::inline runs {
namespace {

// A part's id starts with its kind, so no spreadsheet takes it for a formula.
Result<std::string> MetricsCsv(const TestRun& run, const RunFiles& files) {
  TRY_ASSIGN(const Evidence evidence, EvidenceOf(run, files));
  std::string csv = "time,part,signal,unit,value\n";
  for (const SignalInfo& info : AllSignals()) {
    const std::string unit = std::string(info.unit) + (info.type == SignalType::kCounter ? "/s" : "");
    for (const PartIndex part : evidence.series.PartsWith(info.signal)) {
      const std::string id = Printable(evidence.graph[part].Id());
      for (const Point& point : evidence.series.CurveOf(part, info.signal))
        csv += fmt::format("{},\"{}\",\"{}\",{},{}\n", FormatTime("%Y-%m-%dT%H:%M:%E3SZ", point.to),
                           fmt::join(Split(id, '"'), "\"\""), info.name, unit, point.value);
    }
  }
  return csv;
}

}  // namespace

Runs SelectRuns(std::span<const TestRun> all, const RunFilter& filter, std::size_t limit) {
  Runs selected;
  for (const TestRun& run : std::views::reverse(all)) {
    if (selected.size() < limit && (filter.test.empty() || run.test == filter.test) &&
        (filter.ci_job.empty() || run.ci_job_id == filter.ci_job) && run.commit.starts_with(filter.commit))
      selected.push_back(&run);
  }
  return selected;
}

Result<std::string> ExportOf(const TestRun& run, const std::string& name, const RunFiles& files) {
  if (name == run_file::kManifest) return ManifestOf(run);
  const std::map<std::string, std::string> made_from{{"metrics.csv", run_file::kEvidence},
                                                     {"traces.otlp", run_file::kTraces},
                                                     {"profile.pb.gz", run_file::kProfile}};
  const std::string source = made_from.contains(name) ? made_from.at(name) : name;
  if (!run.files.contains(source))
    return Failure(ErrorKind::kNotFound, fmt::format("run {} has no {}", run.id, Excerpt(name)));
  if (name == "metrics.csv") return MetricsCsv(run, files);
  Result<std::string> bytes = files(run, source);
  if (!bytes || source == name) return bytes;
  if (source == run_file::kProfile) {
    TRY_ASSIGN(const Stacks stacks, ParseFolded(*bytes));
    return Pprof(stacks, run.start);
  }
  TRY_ASSIGN(const std::vector<Span> spans, SpansIn(*bytes));
  std::string request;
  for (const Span& span : spans) AppendOtlpSpan(span.origin, span.message, request);
  return request;
}

}  // namespace walkdown::inline runs
