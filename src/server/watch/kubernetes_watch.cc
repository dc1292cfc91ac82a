#include "server/watch/kubernetes_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "formats/job/pod_gpus.h"
#include "formats/stream/splice.h"
#include "formats/timestamps.h"
#include "model/observations/scheduling.h"
#include "schedulers/kubernetes_api.h"
#include "server/uploads.h"
#include "server/watch/watch_pace.h"
#include "store/stored_json.h"

namespace walkdown::inline server {
namespace {

using Pods = nlohmann::json;

constexpr std::size_t kMostLogsInAPoll = 64;
// A failure before this is not worth its log, as at the first poll of a cluster that keeps its old pods.
constexpr Duration kOldestFailure = 10min;

const Pods& MemberAt(const Pods& json, const char* pointer) {
  static const Pods kNone;
  const Pods::json_pointer path(pointer);
  return json.contains(path) ? json[path] : kNone;
}

std::string TextAt(const Pods& json, const char* pointer) {
  const Pods& value = MemberAt(json, pointer);
  return value.is_string() ? value.get<std::string>() : "";
}

std::optional<Stamp> IsoTimeIn(std::string_view text) { return TakeIsoTime(text); }

// Each job's records, which are all that a source of its own then holds.
std::map<std::string, Observations> ByJob(const Observations& listed) {
  std::map<std::string, Observations> jobs;
  for (Reported<JobDetail> job : listed.jobs) {
    const std::string name = job.detail.space + "/" + job.detail.id;
    Observations& own = jobs[name];
    own.report = {
        .path = "kubernetes/" + name, .formats = listed.report.formats, .status = SourceStatus::kRead};
    Observations one;
    one.jobs.push_back(std::move(job));
    ForEachRef(one, [&](RefIndex& ref) {
      own.refs.push_back(listed.ref(ref));
      own.ref_lines.push_back(0);
      ref = static_cast<RefIndex>(own.refs.size() - 1);
    });
    own.jobs.push_back(std::move(one.jobs.front()));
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

Result<std::string> KubernetesWatch::Get(const HttpRequest& request) {
  TRY_ASSIGN(HttpResponse response, send_(request));
  if (response.status < 300) return std::move(response.body);
  return Failure(ErrorKind::kUnavailable,
                 fmt::format("it answered {}: {}", response.status, Excerpt(response.body, 200)),
                 "Kubernetes");
}

Result<nlohmann::json> KubernetesWatch::PodsWithGpus() {
  Pods pods = Pods::array();
  const auto keep = [&](const std::vector<Value>& items, const std::string& text) {
    if (std::ranges::none_of(items, PodUsesGpus)) return;
    const Pods page = Pods::parse(text, nullptr, false);
    std::size_t position = 0;
    for (const Pods& pod : MemberAt(page, "/items")) {
      if (pod.is_object() && position < items.size() && PodUsesGpus(items[position]))
        pods.emplace_back(pod)["kind"] = "Pod";
      ++position;
    }
  };
  TRY(ListKubernetes(send_, "/api/v1/pods", "status.phase!=Pending", keep));
  return pods;
}

Result<void> KubernetesWatch::TellJobs(const nlohmann::json& pods, Time now) {
  std::map<std::string, Observations> listed;
  if (!pods.empty()) {
    const std::string list = StoredText({{"apiVersion", "v1"}, {"kind", "List"}, {"items", pods}});
    TRY_ASSIGN(const std::vector<Observations> read,
               ReadPosted(list, "pods.json", std::numeric_limits<std::int64_t>::max()));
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

Result<void> KubernetesWatch::ReadLastLines(const nlohmann::json& pods, Time now) {
  std::set<std::string> read;
  std::vector<LogBatch> logs;
  Result<void> outcome;
  std::size_t asked = 0;
  for (const Pods& pod : pods) {
    const std::string space = TextAt(pod, "/metadata/namespace");
    const std::string name = TextAt(pod, "/metadata/name");
    for (const Pods& container : MemberAt(pod, "/status/containerStatuses")) {
      const bool previous = MemberAt(container, "/state/terminated").is_null();
      const Pods& end = MemberAt(container, previous ? "/lastState/terminated" : "/state/terminated");
      const std::optional<Stamp> when = IsoTimeIn(TextAt(end, "/finishedAt"));
      if (!when || now - when->reading > kOldestFailure || MemberAt(end, "/exitCode") == 0) continue;
      const std::string file = fmt::format("pods/{}/{}/{}.log", space, name, TextAt(container, "/name"));
      const std::string run = file + Rfc3339(when->reading);
      if (read_.contains(run)) read.insert(run);
      if (read_.contains(run) || ++asked > kMostLogsInAPoll) continue;
      const Result<std::string> text =
          Get({.path = fmt::format("/api/v1/namespaces/{}/pods/{}/log", space, name),
               .form = {{"container", TextAt(container, "/name")},
                        {"previous", previous ? "true" : "false"},
                        {"tailLines", "500"},
                        {"limitBytes", "1000000"}}});
      if (outcome) outcome = StatusOf(text);
      if (!text) continue;
      read.insert(run);
      LogBatch& log = logs.emplace_back(
          LogBatch{.from = {.host = TextAt(pod, "/spec/nodeName"), .file = file, .job = OwnerOfPod(name)}});
      for (const std::string_view line : Split(*text, '\n'))
        log.entries.push_back({.text = std::string(line), .observed = when->reading});
    }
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
  TRY_ASSIGN(const Pods pods, PodsWithGpus());
  TRY(TellJobs(pods, now));
  return ReadLastLines(pods, now);
}

}  // namespace walkdown::inline server
