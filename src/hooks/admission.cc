#include "hooks/admission.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "formats/job/pod_gpus.h"

/// @settings The admission webhook
/// It sets each label and its variable from the first of those two that the pod has, or else from the first
/// of the other labels, annotations and variables.
///
/// - `walkdown/ci-run` and `WALKDOWN_CI_RUN` come from `CI_JOB_ID`, `GITHUB_RUN_ID`, `BUILDKITE_JOB_ID`,
///   `job.runner.gitlab.com/id`, `buildkite.com/job-uuid`, `tekton.dev/pipelineRun` or
///   `workflows.argoproj.io/workflow`.
/// - `walkdown/commit` and `WALKDOWN_COMMIT` come from `CI_COMMIT_SHA`, `GITHUB_SHA`, `BUILDKITE_COMMIT`,
///   `job.runner.gitlab.com/sha` or `pipelinesascode.tekton.dev/sha`.
/// - `walkdown/test` and `WALKDOWN_TEST` come from `TEST_RUN_ID`, `job.runner.gitlab.com/name` or
///   `tekton.dev/pipelineTask`.

namespace walkdown::inline hooks {
namespace {

using Patch = nlohmann::json;

constexpr const char* kInitContainer = "walkdown-check";

struct PodContext {
  std::string_view label;
  std::string_view variable;
  // The labels, annotations and variables that may give it. The first that the pod has counts.
  std::vector<std::string_view> sources;
};

const std::vector<PodContext>& PodContexts() {
  static const std::vector<PodContext> kContexts{
      {"walkdown/ci-run",
       "WALKDOWN_CI_RUN",
       {"CI_JOB_ID", "GITHUB_RUN_ID", "BUILDKITE_JOB_ID", "job.runner.gitlab.com/id",
        "buildkite.com/job-uuid", "tekton.dev/pipelineRun", "workflows.argoproj.io/workflow"}},
      {"walkdown/commit",
       "WALKDOWN_COMMIT",
       {"CI_COMMIT_SHA", "GITHUB_SHA", "BUILDKITE_COMMIT", "job.runner.gitlab.com/sha",
        "pipelinesascode.tekton.dev/sha"}},
      {"walkdown/test",
       "WALKDOWN_TEST",
       {"TEST_RUN_ID", "job.runner.gitlab.com/name", "tekton.dev/pipelineTask"}}};
  return kContexts;
}

Value VariableOf(Value container, std::string_view name) {
  for (const Value variable : container["env"].Items()) {
    if (variable["name"].Text() == name) return variable;
  }
  return {};
}

std::string ValueInPod(Value pod, const PodContext& context) {
  std::vector<std::string_view> names{context.label, context.variable};
  names.insert(names.end(), context.sources.begin(), context.sources.end());
  for (const std::string_view name : names) {
    std::vector<Value> places{pod["metadata"]["annotations"][name], pod["metadata"]["labels"][name]};
    for (const Value container : pod["spec"]["containers"].Items())
      places.push_back(VariableOf(container, name)["value"]);
    for (const Value place : places) {
      if (!place.Text().empty()) return place.Text();
    }
  }
  return {};
}

// The API server would refuse the pod for any other.
std::string AsLabelValue(std::string text) {
  constexpr std::size_t kLongestLabel = 63;
  std::ranges::replace_if(text, [](char c) { return !IsAlphanumeric(c) && c != '.' && c != '_'; }, '-');
  text.erase(text.begin(), std::ranges::find_if(text, IsAlphanumeric));
  text.resize(std::min(text.size(), kLongestLabel));
  while (!text.empty() && !IsAlphanumeric(text.back())) text.pop_back();
  return text;
}

void AddAt(Patch& patch, const std::string& path, const Patch& value) {
  patch.push_back({{"op", "add"}, {"path", path}, {"value", value}});
}

void AddContext(Value pod, Patch& patch) {
  Patch labels = Patch::object();
  Patch variables = Patch::array();
  for (const PodContext& context : PodContexts()) {
    const std::string value = ValueInPod(pod, context);
    if (value.empty()) continue;
    if (!pod["metadata"]["labels"][context.label]) labels[std::string(context.label)] = AsLabelValue(value);
    // The kubelet would expand $(NAME).
    variables.push_back({{"name", context.variable}, {"value", absl::StrReplaceAll(value, {{"$", "$$"}})}});
  }
  if (!labels.empty() && !pod["metadata"]["labels"]) AddAt(patch, "/metadata/labels", Patch::object());
  for (const auto& [label, value] : labels.items())
    AddAt(patch, "/metadata/labels/" + absl::StrReplaceAll(label, {{"/", "~1"}}), value);
  const std::vector<Value> containers = pod["spec"]["containers"].Items();
  for (std::size_t i = 0; i < containers.size() && !variables.empty(); ++i) {
    const std::string path = "/spec/containers/" + std::to_string(i) + "/env";
    if (!containers[i]["env"]) AddAt(patch, path, Patch::array());
    for (const Patch& variable : variables) {
      if (!VariableOf(containers[i], variable["name"].get<std::string>()))
        AddAt(patch, path + "/-", variable);
    }
  }
}

// It gets the GPUs that the pod's own container will, and passes the restricted Pod Security Standard.
void AddInitContainer(Value pod, const std::string& image, Patch& patch) {
  const auto is_ours = [](Value container) { return container["name"].Text() == kInitContainer; };
  if (pod["metadata"]["annotations"]["walkdown/check"].Text() == "false" ||
      std::ranges::any_of(pod["spec"]["initContainers"].Items(), is_ours))
    return;
  const std::vector<Value> containers = pod["spec"]["containers"].Items();
  const Value theirs = (*std::ranges::find_if(containers, ContainerUsesGpus))["resources"];
  Patch resources;
  // The same amounts keep the pod's class of service, and fit any quota or range that it fits.
  for (const char* const bound : {"requests", "limits"}) {
    resources[bound] = Patch::object();
    for (const auto& [name, amount] : theirs[bound].Members()) resources[bound][name] = amount.Text();
  }
  for (const Value claim : theirs["claims"].Items())
    resources["claims"].push_back({{"name", claim["name"].Text()}});
  if (!pod["spec"]["initContainers"]) AddAt(patch, "/spec/initContainers", Patch::array());
  AddAt(patch, "/spec/initContainers/0",
        {{"name", kInitContainer},
         {"image", image},
         {"args", Patch::array({"hook", "init-container", "--host", "$(NODE_NAME)"})},
         {"env", Patch::array({{{"name", "NODE_NAME"},
                                {"valueFrom", {{"fieldRef", {{"fieldPath", "spec.nodeName"}}}}}}})},
         {"resources", resources},
         {"securityContext",
          {{"runAsNonRoot", true},
           {"runAsUser", 9476},
           {"allowPrivilegeEscalation", false},
           {"seccompProfile", {{"type", "RuntimeDefault"}}},
           {"capabilities", {{"drop", Patch::array({"ALL"})}}}}}});
}

}  // namespace

Result<std::string> ReviewPod(const std::string& request, const std::string& check_image) {
  TRY_ASSIGN(const Tree review, ParseJson(request));
  const Value asked = review.Root()["request"];
  if (!asked["uid"]) return Failure(ErrorKind::kMalformed, "expected an AdmissionReview");
  Patch patch = Patch::array();
  if (asked["operation"].Text() == "CREATE" && asked["kind"]["kind"].Text() == "Pod" &&
      PodUsesGpus(asked["object"])) {
    AddContext(asked["object"], patch);
    if (!check_image.empty()) AddInitContainer(asked["object"], check_image, patch);
  }
  Patch response{{"uid", asked["uid"].Text()}, {"allowed", true}};
  if (!patch.empty())
    response.update({{"patchType", "JSONPatch"}, {"patch", absl::Base64Escape(patch.dump())}});
  return Patch{{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}}
      .dump();
}

HttpHandler AdmissionRoutes(std::string check_image) {
  // The API server takes no object over 3 MiB.
  constexpr std::size_t kLargestReview = std::size_t{4} << 20U;
  const auto refuse = [](const HttpCall&, int status, const std::string& why) {
    return HttpReply{.status = status, .content_type = "text/plain", .body = why + "\n"};
  };
  return {.admit = [](const HttpCall&) { return Admission{.largest_body = kLargestReview}; },
          .answer =
              [refuse, image = std::move(check_image)](const HttpCall& call) {
                if (call.path == "/healthz") return HttpReply{.body = "{}"};
                Result<std::string> answer = ReviewPod(call.body, image);
                return answer ? HttpReply{.body = std::move(*answer)}
                              : refuse(call, 400, answer.error().message);
              },
          .refuse = refuse};
}

}  // namespace walkdown::inline hooks
