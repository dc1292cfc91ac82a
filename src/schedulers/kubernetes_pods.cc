#include "schedulers/kubernetes_pods.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "formats/job/pod_gpus.h"
#include "formats/timestamps.h"
#include "schedulers/kubernetes_api.h"

namespace walkdown::inline schedulers {
namespace {

KubernetesObject WorkloadOfPod(Value pod) {
  for (const Value owner : pod["metadata"]["ownerReferences"].Items()) {
    if (owner["controller"].Integer() == 1)
      return {owner["apiVersion"].Text(), owner["kind"].Text(), owner["name"].Text(), owner["uid"].Text()};
  }
  return {"v1", "Pod", pod["metadata"]["name"].Text(), pod["metadata"]["uid"].Text()};
}

void AddFailedContainers(Value pod, std::vector<FailedContainer>& failed) {
  const std::string name = pod["metadata"]["name"].Text();
  for (const Value container : pod["status"]["containerStatuses"].Items()) {
    const bool previous = !container["state"]["terminated"];
    const Value end = container[previous ? "lastState" : "state"]["terminated"];
    const std::string finished = end["finishedAt"].Text();
    std::string_view text = finished;
    const std::optional<Stamp> when = TakeIsoTime(text);
    if (when && end["exitCode"].Integer() != 0)
      failed.push_back({pod["metadata"]["namespace"].Text(), name, container["name"].Text(),
                        pod["spec"]["nodeName"].Text(), JobOfPodObject(pod), previous, when->reading,
                        WorkloadOfPod(pod)});
  }
}

}  // namespace

Result<GpuPods> ListGpuPods(const HttpSend& send, const std::string& space) {
  using nlohmann::json;
  GpuPods found;
  json pods = json::array();
  const auto keep = [&](const std::vector<Value>& items, const std::string& text) {
    if (std::ranges::none_of(items, PodUsesGpus)) return;
    json page = json::parse(text, nullptr, false);
    if (!page.contains("items") || !page["items"].is_array()) return;
    for (std::size_t i = 0; i < std::min(items.size(), page["items"].size()); ++i) {
      if (!page["items"][i].is_object() || !PodUsesGpus(items[i])) continue;
      pods.emplace_back(std::move(page["items"][i]))["kind"] = "Pod";
      AddFailedContainers(items[i], found.failed);
    }
  };
  TRY(ListKubernetes(send, space.empty() ? "/api/v1/pods" : "/api/v1/namespaces/" + space + "/pods",
                     "status.phase!=Pending", keep));
  if (!pods.empty())
    found.list = json{{"apiVersion", "v1"}, {"kind", "List"}, {"items", std::move(pods)}}.dump(
        -1, ' ', false, json::error_handler_t::replace);
  return found;
}

Result<std::string> LastLinesOf(const HttpSend& send, const FailedContainer& run) {
  TRY_ASSIGN(HttpResponse response,
             send({.path = fmt::format("/api/v1/namespaces/{}/pods/{}/log", run.space, run.pod),
                   .form = {{"container", run.container},
                            {"previous", run.previous ? "true" : "false"},
                            {"tailLines", "500"},
                            {"limitBytes", "1000000"}}}));
  if (response.status < 300) return std::move(response.body);
  return Failure(ErrorKind::kUnavailable,
                 fmt::format("it answered {}: {}", response.status, Excerpt(response.body, 200)),
                 "Kubernetes");
}

}  // namespace walkdown::inline schedulers
