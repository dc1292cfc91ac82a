#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "formats/tree.h"
#include "schedulers/kubeconfig.h"
#include "schedulers/kubernetes_api.h"
#include "schedulers/scheduler.h"

namespace walkdown::inline schedulers {
namespace {

constexpr const char* kManager = "walkdown";
constexpr const char* kNote = "walkdown/reason";

bool NamesGpus(Value resources) {
  return std::ranges::any_of(resources.Members(), [](const auto& resource) {
    return resource.first.contains('/') && ContainsAny(resource.first, {"gpu", "gaudi", "/mig-"});
  });
}

SchedulerNode NodeIn(Value node, const std::string& rack_label) {
  const Value metadata = node["metadata"];
  const Value machine = node["status"]["nodeInfo"];
  // `kubectl uncordon` leaves our note behind. The API server knows who set the cordon that stands now.
  const bool set_by_us = std::ranges::any_of(metadata["managedFields"].Items(), [](Value entry) {
    return entry["manager"].Text() == kManager && entry["fieldsV1"]["f:spec"]["f:unschedulable"];
  });
  const bool cordoned = node["spec"]["unschedulable"].Integer() == 1;
  // NVSentinel's mark, and the one with which a person takes a node over.
  const bool claimed =
      metadata["annotations"]["quarantineHealthEvent"] || metadata["annotations"]["walkdown/hold"];
  const auto is_ready = [](Value condition) {
    return condition["type"].Text() == "Ready" && condition["status"].Text() == "True";
  };
  return {.name = metadata["name"].Text(),
          .identity = metadata["uid"].Text() + " " + machine["systemUUID"].Text(),
          .boot = machine["bootID"].Text(),
          .version = metadata["resourceVersion"].Text(),
          .rack = metadata["labels"][rack_label].Text(),
          .has_gpus = NamesGpus(node["status"]["capacity"]),
          .ready = std::ranges::any_of(node["status"]["conditions"].Items(), is_ready),
          .held = cordoned || claimed,
          .foreign = claimed || (cordoned && !set_by_us),
          .note = metadata["annotations"][kNote].Text()};
}

// A pod may have several owners, of which at most one manages it.
std::string ControllerKind(Value metadata) {
  for (const Value owner : metadata["ownerReferences"].Items()) {
    if (owner["controller"].Integer() == 1) return owner["kind"].Text();
  }
  return {};
}

std::optional<NodeWork> WorkIn(Value pod, const std::vector<std::string>& low_classes) {
  const Value metadata = pod["metadata"];
  const Value spec = pod["spec"];
  const std::string phase = pod["status"]["phase"].Text();
  const std::string owner = ControllerKind(metadata);
  if (phase == "Succeeded" || phase == "Failed" || owner == "DaemonSet" ||
      metadata["annotations"]["kubernetes.io/config.mirror"])
    return std::nullopt;
  const auto takes_gpus = [](Value container) { return NamesGpus(container["resources"]["limits"]); };
  // A Deployment's pod never finishes, and without a GPU it loses nothing by moving.
  const bool movable = owner == "ReplicaSet" && !spec["resourceClaims"] &&
                       std::ranges::none_of(spec["containers"].Items(), takes_gpus);
  return NodeWork{
      .name = metadata["namespace"].Text() + "/" + metadata["name"].Text(),
      .identity = metadata["uid"].Text(),
      .low_priority = movable || std::ranges::count(low_classes, spec["priorityClassName"].Text()) > 0,
      .leaving = static_cast<bool>(metadata["deletionTimestamp"])};
}

class Kubernetes : public Scheduler {
 public:
  Kubernetes(SchedulerSettings settings, HttpSend send)
      : settings_(std::move(settings)), send_(std::move(send)) {}

  Result<std::vector<SchedulerNode>> Nodes() override {
    std::vector<SchedulerNode> nodes;
    TRY(List("/api/v1/nodes", "", [&](Value node) { nodes.push_back(NodeIn(node, settings_.rack_label)); }));
    return nodes;
  }

  Result<SchedulerNode> Find(const std::string& name) override {
    TRY_ASSIGN(const Tree node, KubernetesDocument(send_({.path = "/api/v1/nodes/" + name})));
    return NodeIn(node.Root(), settings_.rack_label);
  }

  Result<std::vector<NodeWork>> WorkOn(const std::string& name) override {
    std::vector<NodeWork> work;
    TRY(List("/api/v1/pods", "spec.nodeName=" + name, [&](Value pod) {
      if (const std::optional<NodeWork> one = WorkIn(pod, settings_.low_priority)) work.push_back(*one);
    }));
    return work;
  }

  Result<void> Cordon(const SchedulerNode& node, const std::string& note) override {
    return Patch(node, true, note);
  }
  Result<void> Uncordon(const SchedulerNode& node) override { return Patch(node, nullptr, nullptr); }

  Result<bool> Evict(const NodeWork& pod) override {
    const std::string_view name = After(pod.name, "/");
    const nlohmann::json eviction{{"apiVersion", "policy/v1"},
                                  {"kind", "Eviction"},
                                  {"metadata", {{"name", name}}},
                                  {"deleteOptions", {{"preconditions", {{"uid", pod.identity}}}}}};
    const Result<HttpResponse> answer =
        send_({.path = fmt::format("/api/v1/namespaces/{}/pods/{}/eviction", Before(pod.name, "/"), name),
               .post = true,
               .body = eviction.dump(),
               .headers = {"Content-Type: application/json"}});
    if (answer && answer->status == 429) return false;
    TRY(KubernetesDocument(answer));
    return true;
  }

 private:
  Result<void> List(const std::string& path, const std::string& selector,
                    const std::function<void(Value)>& visit) {
    return ListKubernetes(send_, path, selector, [&](const std::vector<Value>& items, const std::string&) {
      std::ranges::for_each(items, visit);
    });
  }

  // The version makes it fail if the node has changed since it was read.
  Result<void> Patch(const SchedulerNode& node, const nlohmann::json& unschedulable,
                     const nlohmann::json& note) {
    const nlohmann::json patch{
        {"apiVersion", "v1"},
        {"kind", "Node"},
        {"metadata",
         {{"name", node.name}, {"resourceVersion", node.version}, {"annotations", {{kNote, note}}}}},
        {"spec", {{"unschedulable", unschedulable}}}};
    HttpRequest request{.path = "/api/v1/nodes/" + node.name,
                        .form = {{"fieldManager", kManager}},
                        .post = true,
                        .body = patch.dump(),
                        .method = "PATCH"};
    // Only an apply makes the API server record who set a field of a node that has no such record yet.
    const bool apply = !unschedulable.is_null();
    if (apply) request.form.emplace_back("force", "true");
    request.headers = {apply ? "Content-Type: application/apply-patch+yaml"
                             : "Content-Type: application/merge-patch+json"};
    TRY(KubernetesDocument(send_(request)));
    return {};
  }

  SchedulerSettings settings_;
  HttpSend send_;
};

}  // namespace

Result<std::unique_ptr<Scheduler>> ConnectKubernetes(const SchedulerSettings& settings) {
  TRY_ASSIGN(HttpSend send, KubernetesClient(settings));
  return KubernetesBehind(std::move(send), settings);
}

std::unique_ptr<Scheduler> KubernetesBehind(HttpSend send, const SchedulerSettings& settings) {
  return std::make_unique<Kubernetes>(settings, std::move(send));
}

}  // namespace walkdown::inline schedulers
