// A Job of one pod, which names its node and so passes a cordon.
#include <fmt/format.h>

#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/text.h"
#include "schedulers/kubeconfig.h"
#include "schedulers/kubernetes_api.h"
#include "schedulers/node_launcher.h"

namespace walkdown::inline schedulers {
namespace {

// The image may have to be pulled.
constexpr Duration kTimeToStartPod = 2min;

// It asks for no GPU, since a broken node's are not offered, and takes them all from the runtime.
nlohmann::json NodeJob(const NodeProgram& program, const NodeCommand& command) {
  using nlohmann::json;
  std::vector<std::string> arguments = command.arguments;
  arguments.insert(arguments.end(), {"--root", "/host"});
  json container{
      {"name", "walkdown"},
      {"image", program.image},
      {"args", arguments},
      {"env", json::array({{{"name", "NVIDIA_VISIBLE_DEVICES"}, {"value", "all"}}})},
      {"securityContext", {{"privileged", true}, {"runAsUser", 0}}},
      {"volumeMounts",
       json::array({{{"name", "host"}, {"mountPath", "/host"}, {"mountPropagation", "HostToContainer"}}})}};
  if (!program.path.empty()) container["command"] = json::array({program.path});
  json pod{{"nodeName", command.node},
           {"restartPolicy", "Never"},
           {"hostNetwork", true},
           {"hostPID", true},
           {"automountServiceAccountToken", false},
           {"tolerations", json::array({{{"operator", "Exists"}}})},
           {"containers", json::array({container})},
           {"volumes", json::array({{{"name", "host"}, {"hostPath", {{"path", "/"}}}}})}};
  if (!program.runtime_class.empty()) pod["runtimeClassName"] = program.runtime_class;
  return {{"apiVersion", "batch/v1"},
          {"kind", "Job"},
          {"metadata", {{"generateName", "walkdown-"}}},
          // Should this process die, the cluster ends the Job and removes it.
          {"spec",
           {{"backoffLimit", 0},
            {"activeDeadlineSeconds", (command.deadline + kTimeToStartPod) / 1s},
            {"ttlSecondsAfterFinished", 600},
            {"template", {{"spec", pod}}}}}};
}

Result<std::string> AwaitPod(const HttpSend& send, const std::string& pods, const std::string& job,
                             Duration deadline) {
  const auto began = std::chrono::steady_clock::now();
  for (;; std::this_thread::sleep_for(1s)) {
    const Result<Tree> list =
        KubernetesDocument(send({.path = pods, .form = {{"labelSelector", "job-name=" + job}}}));
    const Value pod = list ? list->Root()["items"].First() : Value();
    const std::string phase = pod["status"]["phase"].Text();
    if (phase == "Succeeded" || phase == "Failed") {
      TRY_ASSIGN(HttpResponse log,
                 send({.path = fmt::format("{}/{}/log", pods, pod["metadata"]["name"].Text())}));
      if (phase == "Succeeded") return std::move(log.body);
      return Failure(ErrorKind::kUnavailable, "its pod failed: " + Excerpt(Trim(log.body), 200));
    }
    const auto waited = std::chrono::steady_clock::now() - began;
    if (waited < kTimeToStartPod + (phase == "Pending" || (list && !pod) ? Duration() : deadline)) continue;
    TRY(list);
    const std::string reason =
        pod["status"]["containerStatuses"].First()["state"]["waiting"]["reason"].Text();
    return Failure(ErrorKind::kUnavailable,
                   fmt::format("its pod did not {} in time{}{}", phase == "Running" ? "end" : "start",
                               reason.empty() ? "" : ": ", reason));
  }
}

Result<std::string> RunAsJob(const HttpSend& send, const NodeProgram& program, const NodeCommand& command) {
  const std::string space = program.space.empty() ? "walkdown" : program.space;
  const std::string jobs = fmt::format("/apis/batch/v1/namespaces/{}/jobs", space);
  TRY_ASSIGN(const Tree made, KubernetesDocument(send({.path = jobs,
                                                       .post = true,
                                                       .body = NodeJob(program, command).dump(),
                                                       .headers = {"Content-Type: application/json"}})));
  const std::string job = made.Root()["metadata"]["name"].Text();
  Result<std::string> output =
      AwaitPod(send, fmt::format("/api/v1/namespaces/{}/pods", space), job, command.deadline);
  std::ignore =
      send({.path = jobs + "/" + job, .form = {{"propagationPolicy", "Background"}}, .method = "DELETE"});
  return output;
}

}  // namespace

Result<NodeLauncher> KubernetesLauncher(const NodeProgram& program, const SchedulerSettings& kubernetes) {
  if (program.image.empty())
    return Failure(ErrorKind::kUsage, "a Job needs the image that holds walkdown", "--image");
  TRY_ASSIGN(HttpSend client, KubernetesClient(kubernetes));
  // The client renews its token, so its calls take turns.
  const HttpSend send = [client = std::make_shared<HttpSend>(std::move(client)),
                         turn = std::make_shared<std::mutex>()](const HttpRequest& request) {
    const std::scoped_lock lock(*turn);
    return (*client)(request);
  };
  return NodeLauncher{std::bind_front(RunAsJob, send, program), kTimeToStartPod};
}

}  // namespace walkdown::inline schedulers
