#include "server/watch/pod_verdicts.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "diagnose/diagnose.h"
#include "report/terminal.h"
#include "schedulers/kubernetes_api.h"

namespace walkdown::inline server {
namespace {

// For the job's other pods to fail too, and for agents to push what their kernels logged.
constexpr Duration kEvidenceArrives = 15s;
// Later failures within this time are of the same death.
constexpr Duration kOneDeath = 1min;
constexpr Duration kOldestDeathTold = 10min;
constexpr std::size_t kMostVerdictsInAPoll = 16;
constexpr std::size_t kLongestEventMessage = 1000;

std::string PathOf(const KubernetesObject& object, const std::string& space) {
  return UrlPath(fmt::format("/{}/{}/namespaces/{}/{}s/{}", object.api_version.contains('/') ? "apis" : "api",
                             object.api_version, space, Lower(object.kind), object.name));
}

std::string TextOf(const nlohmann::json& document) {
  return document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Result<void> PodVerdicts::PublishOne(const FailedContainer& last, Time now) {
  Case read;
  const auto take = [&](Observations source) { read.sources.push_back(std::move(source)); };
  // A job has its namespace in its id only where another had its name first.
  Result<Question> question = reader_.Read({.job = last.space + "/" + last.job}, ReadFor::kVerdict, take);
  if (!question) question = reader_.Read({.job = last.job}, ReadFor::kVerdict, take);
  TRY_ASSIGN(read.question, std::move(question));
  // One namespace must never be shown another's lines.
  const auto of_other_space = [&](const auto& record) {
    return !record.detail.space.empty() && record.detail.space != last.space;
  };
  for (const Observations& source : read.sources) {
    const std::string& path = source.report.path;
    const std::string_view space = Before(Before(After(path, "pods/"), "/"), "_");
    if (std::ranges::any_of(source.jobs, of_other_space) || (!space.empty() && space != last.space))
      return Failure(
          ErrorKind::kUsage,
          fmt::format("another namespace has a job named {} too, so it gets no verdict", last.job));
  }
  TRY_ASSIGN(const Evidence evidence, ResolveCase(std::move(read)));
  const Verdict verdict = Diagnose(evidence);
  const std::string answer = AnswerText(verdict);
  const bool explained = verdict.outcome == Outcome::kFault;
  const KubernetesObject& workload = last.workload;
  // Its name makes it one Event, however many servers or restarts send it.
  const nlohmann::json event{
      {"metadata",
       {{"name", fmt::format("walkdown-{}-{:x}", workload.uid, last.end.time_since_epoch() / 1s)}}},
      {"involvedObject",
       {{"apiVersion", workload.api_version},
        {"kind", workload.kind},
        {"namespace", last.space},
        {"name", workload.name},
        {"uid", workload.uid}}},
      {"type", "Warning"},
      {"reason", "WalkdownVerdict"},
      {"message", answer.substr(0, kLongestEventMessage)},
      {"source", {{"component", "walkdown"}}},
      {"count", 1},
      {"firstTimestamp", Rfc3339(now)},
      {"lastTimestamp", Rfc3339(now)}};
  const Result<HttpResponse> posted = send_({.path = fmt::format("/api/v1/namespaces/{}/events", last.space),
                                             .post = true,
                                             .body = TextOf(event),
                                             .headers = {"Content-Type: application/json"}});
  if (!posted || posted->status != 409) TRY(KubernetesDocument(posted));
  // A pod can name any owner, and the uid lets the patch through to its real one only.
  const nlohmann::json patch{
      {"metadata",
       {{"uid", workload.uid},
        {"annotations",
         {{"walkdown/verdict", answer},
          {"walkdown/cause", explained ? verdict.findings.front().cause.name() : "unexplained"}}}}}};
  return StatusOf(KubernetesDocument(send_({.path = PathOf(workload, last.space),
                                            .post = true,
                                            .body = TextOf(patch),
                                            .headers = {"Content-Type: application/merge-patch+json"},
                                            .method = "PATCH"})));
}

Result<void> PodVerdicts::Publish(const std::vector<FailedContainer>& failed, Time now) {
  std::map<std::string, const FailedContainer*> newest;
  for (const FailedContainer& container : failed) {
    if (now - container.end < kEvidenceArrives || now - container.end > kOldestDeathTold) continue;
    const FailedContainer*& known = newest[container.workload.uid];
    if (known == nullptr || container.end > known->end) known = &container;
  }
  std::erase_if(told_, [&](const auto& entry) { return now - entry.second > kOldestDeathTold + kOneDeath; });
  Result<void> outcome;
  std::size_t published = 0;
  for (const auto& [uid, last] : newest) {
    if (told_.contains(uid) && last->end < told_[uid] + kOneDeath) continue;
    if (published == kMostVerdictsInAPoll) break;
    const Result<void> done = PublishOne(*last, now);
    published += done ? 1U : 0U;
    if (done || done.error().kind == ErrorKind::kUsage) told_[uid] = last->end;
    if (outcome) outcome = done;
  }
  return outcome;
}

}  // namespace walkdown::inline server
