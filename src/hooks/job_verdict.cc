#include "hooks/job_verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/host_list.h"
#include "diagnose/diagnose.h"
#include "formats/stream/splice.h"
#include "formats/stream/stream.h"
#include "process/as_user.h"
#include "report/terminal.h"
#include "sources/case.h"
#include "sources/files.h"

namespace walkdown::inline hooks {
namespace {

std::string BesideOutput(const JobFiles& files, const std::string& ending) {
  return std::filesystem::path(files.logs.front())
      .replace_filename(fmt::format("walkdown-{}{}", files.job.number, ending));
}

std::string VerdictPath(const JobFiles& files) {
  return BesideOutput(files,
                      files.job.restarts == 0 ? ".txt" : fmt::format(".{}.txt", files.job.restarts + 1));
}

std::string ResultsPath(const JobFiles& files, const std::string& node) {
  return BesideOutput(files, fmt::format(".{}-{}.bin", files.job.restarts + 1, node));
}

// Whatever stands at that path is replaced, and never followed or opened.
Result<void> Replace(const std::string& path, std::string_view bytes) {
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  return WriteFile(path, bytes, Readers::kOwner);
}

}  // namespace

std::vector<Observations> ForJobsOwner(const ResultFiles& files) {
  std::vector<Observations> sources = ReadResults(files);
  for (Observations& source : sources) {
    // These name other users' processes.
    std::erase_if(source.events, [](const auto& one) {
      return one.detail.kind == EventKind::kOomKill || one.detail.fault == FaultClass::kApplication;
    });
    for (auto& event : source.events) {
      EventDetail& detail = event.detail;
      if (detail.kind == EventKind::kXid)
        std::tie(detail.text, detail.pid) =
            std::pair(fmt::format("Xid {}", detail.code.value_or(0)), std::nullopt);
    }
    std::erase_if(source.attributes,
                  [](const auto& one) { return one.detail.name.starts_with(kMountPrefix); });
    source.tests.clear();
    source.failures.clear();
    source.memberships.clear();
    DropUnusedRefs(source);
  }
  return sources;
}

Result<void> LeaveResults(const JobFiles& files, const std::string& node,
                          const std::vector<Observations>& results) {
  if (files.logs.empty()) return {};
  Result<void> written;
  TRY(AsUser(files.job.user, files.job.group,
             [&] { written = Replace(ResultsPath(files, node), EncodeBatch({.sources = results})); }));
  return written;
}

bool HasVerdictFile(const JobFiles& files) {
  bool exists = false;
  std::error_code ignored;
  std::ignore = AsUser(files.job.user, files.job.group, [&] {
    exists = !files.logs.empty() && std::filesystem::exists(VerdictPath(files), ignored);
  });
  return exists;
}

Result<JobVerdict> JudgeJob(const JobFiles& files, const std::string& nodes, std::vector<Observations> known,
                            Time now) {
  const HookedJob& job = files.job;
  TRY_ASSIGN(const std::vector<std::string> hosts, ExpandHostList(nodes));
  JobVerdict judged;
  Case read{.sources = std::move(known), .question = {.job = job.number, .today = now}};
  read.sources.push_back(job.AsSource(nodes));
  const auto take_log = [&](Observations log) {
    judged.read_log = judged.read_log || log.report.status != SourceStatus::kRefused;
    log.job_id = job.number;
    read.sources.push_back(std::move(log));
  };
  const auto take_results = [&](Observations results) {
    if (results.report.status != SourceStatus::kRefused) read.sources.push_back(std::move(results));
  };
  // A controller that is not root's still has the scheduler's record.
  const Result<void> as_user = AsUser(job.user, job.group, [&] {
    for (const std::string& path : files.logs) ReadFileOfUser(path, job.user, {.source = take_log});
    for (const std::string& host : files.logs.empty() ? std::vector<std::string>() : hosts)
      ReadFileOfUser(ResultsPath(files, host), job.user, {.source = take_results});
  });
  if (hosts.size() == 1) read.question.host = hosts.front();
  TRY_ASSIGN(const Evidence evidence, ResolveCase(std::move(read)));
  const Verdict verdict = Diagnose(evidence);
  judged.answer = AnswerText(verdict);
  judged.advice = AdviseOn(verdict, evidence);
  judged.written = as_user;
  if (as_user && !files.logs.empty())
    TRY(AsUser(job.user, job.group, [&] { judged.written = Replace(VerdictPath(files), judged.answer); }));
  return judged;
}

}  // namespace walkdown::inline hooks
