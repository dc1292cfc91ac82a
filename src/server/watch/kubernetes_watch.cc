#include "server/watch/kubernetes_watch.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/stream/splice.h"
#include "server/uploads.h"
#include "server/watch/watch_pace.h"

/// @limits Watching a Prometheus
/// - On Kubernetes it lists all pods, and reads the last 500 lines of each GPU container that failed in the
///   last ten minutes. A job whose pods are deleted ends as `DELETED`.

namespace walkdown::inline server {
namespace {

constexpr std::size_t kMostLogsInAPoll = 64;
// A failure before this is not worth its log, as at the first poll of a cluster that keeps its old pods.
constexpr Duration kOldestFailure = 10min;

// Each job's records, which are all that a source of its own then holds.
std::map<std::string, Observations> ByJob(const Observations& listed) {
  std::map<std::string, Observations> jobs;
  for (const Reported<JobDetail>& job : listed.jobs) {
    const std::string name = job.detail.space + "/" + job.detail.id;
    Observations one = SourceOfJob(listed, job);
    one.report.path = "kubernetes/" + name;
    if (const auto [known, added] = jobs.try_emplace(name, one); !added)
      Splice(std::move(one), known->second);
  }
  return jobs;
}

std::string StateOf(const Observations& records) {
  std::string state;
  for (const auto& [job, subject, stamp, line] : records.jobs)
    state += fmt::format("{} {} {} {};", job.state, Rfc3339(stamp.reading), job.allocations.size(),
                         job.reasons.size());
  return state;
}

}  // namespace

Result<void> KubernetesWatch::TellJobs(const std::string& pods, Time now) {
  std::map<std::string, Observations> listed;
  if (!pods.empty()) {
    TRY_ASSIGN(const std::vector<Observations> read,
               ReadPosted(pods, "pods.json", std::numeric_limits<std::int64_t>::max()));
    if (!read.empty()) listed = ByJob(read.front());
  }
  StreamBatch batch;
  std::map<std::string, Known> jobs;
  for (auto& [name, records] : listed) {
    Known& job = jobs[name] = {StateOf(records), now, std::move(records)};
    const auto known = jobs_.find(name);
    const JobDetail& last = job.records.jobs.back().detail;
    // A cluster keeps the pods of jobs that ended long ago.
    const Time ended =
        last.end.base == ClockBase::kNone ? job.records.jobs.back().stamp.reading : last.end.reading;
    if (known == jobs_.end() && last.state != "RUNNING" && now - ended > kLookBack) continue;
    if (known != jobs_.end() && known->second.state == job.state &&
        (now - known->second.told < kNameJobsAgain || last.state != "RUNNING")) {
      job.told = known->second.told;
    } else {
      batch.sources.push_back(job.records);
    }
  }
  for (const auto& [name, known] : jobs_) {
    if (jobs.contains(name) || known.records.jobs.back().detail.state != "RUNNING") continue;
    // Its pods are gone, and nothing says how they ended.
    JobDetail& job = batch.sources.emplace_back(known.records).jobs.back().detail;
    job.state = "DELETED";
    job.end = {ClockBase::kCollector, now};
  }
  if (!batch.sources.empty())
    TRY(monitor_.replicator.TellFlags(monitor_.records.Write(std::move(batch), {}, now)));
  jobs_ = std::move(jobs);
  return {};
}

Result<void> KubernetesWatch::ReadLastLines(const std::vector<FailedContainer>& failed, Time now) {
  std::set<std::string> read;
  std::vector<LogBatch> logs;
  Result<void> outcome;
  std::size_t asked = 0;
  for (const FailedContainer& container : failed) {
    if (now - container.end > kOldestFailure) continue;
    const std::string run = container.LogName() + Rfc3339(container.end);
    if (read_.contains(run)) read.insert(run);
    if (read_.contains(run) || ++asked > kMostLogsInAPoll) continue;
    const Result<std::string> text = LastLinesOf(send_, container);
    if (outcome) outcome = StatusOf(text);
    if (!text) continue;
    read.insert(run);
    LogBatch& log = logs.emplace_back(
        LogBatch{.from = {.host = container.host, .file = container.LogName(), .job = container.job}});
    for (const std::string_view line : Split(*text, '\n'))
      log.entries.push_back({.text = std::string(line), .observed = container.end});
  }
  if (!logs.empty()) TRY(monitor_.replicator.TellFlags(monitor_.records.WriteLogs(std::move(logs), now)));
  read_ = std::move(read);
  return outcome;
}

Result<void> KubernetesWatch::Poll(Time now) {
  if (!monitor_.stores.Owns("kubernetes")) {
    jobs_.clear();
    return {};
  }
  TRY_ASSIGN(const GpuPods pods, ListGpuPods(send_));
  TRY(TellJobs(pods.list, now));
  const Result<void> read = ReadLastLines(pods.failed, now);
  if (verdicts_) TRY(verdicts_->Publish(pods.failed, now));
  return read;
}

}  // namespace walkdown::inline server
