// `kubectl get nodes,daemonsets,pods,events -A -o json`: a list or one object, of any of those kinds.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "formats/job/message.h"
#include "formats/job/pod_gpus.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/timestamps.h"
#include "formats/tree.h"

namespace walkdown::inline formats {
namespace {

Stamp When(Value time) {
  const std::string text = time.Text();
  std::string_view rest = text;
  return TakeIsoTime(rest).value_or(Stamp{});
}

std::string FullName(Value object, const std::string& name) {
  return fmt::format("{}/{}", object["metadata"]["namespace"].Text(), name);
}

NodeDetail ReadNode(Value object) {
  NodeDetail node{.has_gpus = HasAccelerator(object["status"]["capacity"])};
  for (const auto& [key, value] : object["metadata"]["labels"].Members()) {
    node.labels.emplace(key, value.Text());
    // A taint that keeps the exporter away keeps the device plugin away too, and then only a label shows the
    // GPUs.
    if (ContainsAny(key, {"gpu.present", "pci-10de.present", "accelerator"}) && value.Text() != "false")
      node.has_gpus = true;
  }
  for (const Value taint : object["spec"]["taints"].Items()) {
    node.taints.push_back({taint["key"].Text(), taint["value"].Text(), taint["effect"].Text()});
    if (node.taints.back().key.contains("gpu")) node.has_gpus = true;
  }
  for (const Value condition : object["status"]["conditions"].Items()) {
    if (condition["type"].Text() == "Ready" && condition["status"].Text() != "True")
      node.state = "Kubernetes has it as NotReady";
  }
  return node;
}

DaemonSet ReadDaemonSet(Value object) {
  DaemonSet set{.name = FullName(object, object["metadata"]["name"].Text())};
  const Value spec = object["spec"]["template"]["spec"];
  for (const Value entry : spec["tolerations"].Items())
    set.tolerations.push_back({{entry["key"].Text(), entry["value"].Text(), entry["effect"].Text()},
                               entry["operator"].Text() == "Exists"});
  for (const auto& [key, value] : spec["nodeSelector"].Members())
    set.selector.push_back({key, "In", {value.Text()}});
  for (const Value term :
       spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
           .Items()) {
    std::vector<LabelRequirement>& requirements = set.affinity.emplace_back();
    for (const Value expression : term["matchExpressions"].Items()) {
      requirements.push_back({expression["key"].Text(), expression["operator"].Text()});
      for (const Value value : expression["values"].Items())
        requirements.back().values.push_back(value.Text());
    }
  }
  return set;
}

std::string Trouble(Value pod) {
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Value container : pod["status"][list].Items()) {
      if (const Value reason = container["state"]["waiting"]["reason"]) return reason.Text();
    }
  }
  const std::string phase = pod["status"]["phase"].Text();
  return phase == "Running" ? "" : phase;
}

// Of a status, a condition or an event, in the words of `kubectl describe`.
std::optional<FailureDetail> ReasonIn(Value status) {
  std::optional<FailureDetail> reason =
      ClassifyMessage(fmt::format("Reason: {} {}", status["reason"].Text(), status["message"].Text()));
  return reason && reason->speaker == Speaker::kScheduler ? reason : std::nullopt;
}

using PodReasons = std::vector<std::pair<FailureDetail, Stamp>>;

void AddWhyContainerEnded(Value pod, Value ended, PodReasons& reasons) {
  const Stamp when = When(ended["finishedAt"]);
  if (std::optional<FailureDetail> reason = ReasonIn(ended)) reasons.emplace_back(std::move(*reason), when);
  const int code = ParseInt(ended["exitCode"].Text()).value_or(0);
  if (code == 0) return;
  FailureDetail exit{
      .speaker = Speaker::kLauncher,
      .text = fmt::format("pod {} ended with exit code {}", Excerpt(pod["metadata"]["name"].Text()), code)};
  SetExitStatus(code, exit);
  reasons.emplace_back(std::move(exit), when);
}

PodReasons WhyPodEnded(Value pod) {
  PodReasons reasons;
  const auto add = [&](std::optional<FailureDetail> reason, Value time) {
    if (reason) reasons.emplace_back(std::move(*reason), When(time));
  };
  const Value status = pod["status"];
  add(ReasonIn(status), {});
  for (const Value condition : status["conditions"].Items()) {
    if (condition["type"].Text() == "DisruptionTarget" && condition["status"].Text() == "True")
      add(ReasonIn(condition), condition["lastTransitionTime"]);
  }
  for (const Value container : status["containerStatuses"].Items()) {
    // One that waits for its restart has not got past its last end.
    AddWhyContainerEnded(pod, container[container["state"]["waiting"] ? "lastState" : "state"]["terminated"],
                         reasons);
  }
  return reasons;
}

class KubectlParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override {
    const std::string list_kind = root["kind"].Text();
    std::vector<std::pair<Value, std::uint32_t>> events;
    const std::vector<Value> objects = root["items"] ? root["items"].Items() : root.Items();
    for (const Value pod : objects) {
      if (!pod["spec"]["nodeName"] || !PodUsesGpus(pod)) continue;
      Time& newest = newest_pods_[FullName(pod, JobOfPodObject(pod))];
      newest = std::max(newest, When(pod["metadata"]["creationTimestamp"]).reading);
    }
    for (const Value object : objects) {
      // The API server's own lists leave out each item's kind.
      const std::string kind =
          object["kind"] ? object["kind"].Text() : std::string(Before(list_kind, "List"));
      const std::string name = object["metadata"]["name"].Text();
      const std::uint32_t line = LineWith(fmt::format(R"("name": "{}")", name));
      if (kind == "Node")
        sink().Add<NodeDetail>({ReadNode(object), sink().Ref({.device = name}, line), {}, line});
      if (kind == "DaemonSet") sink().AddDaemonSet(ReadDaemonSet(object));
      if (kind == "Pod" && object["spec"]["nodeName"]) ReadPod(object, line);
      if (kind == "Event") events.emplace_back(object, line);
    }
    for (const auto& [event, line] : events) ReadEvent(event, line);
    job_of_pod_.clear();
    for (auto& [id, job] : std::exchange(jobs_, {})) {
      AddEarlierAttempt(restarts_[id], job);
      sink().Add<JobDetail>(std::move(job));
    }
    restarts_.clear();
    newest_pods_.clear();
  }

 private:
  // A container with GPUs that failed and runs again, or a pod that failed and was replaced.
  struct Restart {
    Stamp start;
    Stamp end;
    Stamp again;
    std::vector<Reported<FailureDetail>> reasons;
    std::optional<RefIndex> left;  // The host of such a pod.
  };

  // A Job keeps a pod that failed, and makes another. The pods of one attempt are made before any has ended.
  bool NoteIfReplaced(Value pod, const std::string& job, RefIndex host, std::uint32_t line) {
    Restart replaced{.start = When(pod["status"]["startTime"]),
                     .again = {ClockBase::kCollector, newest_pods_[job]},
                     .left = host};
    for (const Value container : pod["status"]["containerStatuses"].Items()) {
      if (const Stamp end = When(container["state"]["terminated"]["finishedAt"]);
          end.reading > replaced.end.reading)
        replaced.end = end;
    }
    // One that failed in an init container, or was refused by its node, has no such time.
    if (replaced.end.base == ClockBase::kNone) replaced.end = replaced.start;
    if (pod["status"]["phase"].Text() != "Failed" || replaced.end.base == ClockBase::kNone ||
        replaced.end.reading > replaced.again.reading ||
        When(pod["metadata"]["creationTimestamp"]).reading >= replaced.again.reading)
      return false;
    for (auto& [reason, when] : WhyPodEnded(pod))
      replaced.reasons.push_back({std::move(reason), host, when, line});
    restarts_[job].push_back(std::move(replaced));
    return true;
  }

  void ReadPod(Value pod, std::uint32_t line) {
    const auto host = [&] { return sink().Ref({.device = pod["spec"]["nodeName"].Text()}, line); };
    if (const Value owner = pod["metadata"]["ownerReferences"].First(); owner["kind"].Text() == "DaemonSet") {
      sink().Add<DaemonPod>({{FullName(pod, owner["name"].Text()), Trouble(pod)}, host(), {}, line});
      return;
    }
    if (!PodUsesGpus(pod)) return;
    const std::string id = JobOfPodObject(pod);
    if (NoteIfReplaced(pod, FullName(pod, id), host(), line)) return;
    const Stamp start = When(pod["status"]["startTime"]);
    const Reported<JobDetail> fresh{
        {.id = id,
         .state = "COMPLETED",
         .space = pod["metadata"]["namespace"] ? pod["metadata"]["namespace"].Text() : "default"},
        sink().Ref({.kind = RefKind::kJob, .name = id}, line),
        start,
        line};
    Reported<JobDetail>& job = jobs_.try_emplace(FullName(pod, id), fresh).first->second;
    job_of_pod_[FullName(pod, pod["metadata"]["name"].Text())] = &job;
    // Ranks wait for the last pod to start.
    if (start.reading > job.stamp.reading) job.stamp = start;
    job.detail.allocations.push_back({.host = host()});
    Accounting& accounting = job.detail.accounting;
    accounting.account = job.detail.space;
    for (const Value container : pod["spec"]["containers"].Items()) {
      if (const int gpus = Accelerators(container["resources"]["limits"]); gpus > 0)
        accounting.gpus = AddGpus(accounting.gpus, gpus);
    }
    const std::string phase = pod["status"]["phase"].Text();
    if (phase != "Succeeded" && job.detail.state != "FAILED")
      job.detail.state = phase == "Failed" ? "FAILED" : "RUNNING";
    for (const Value container : pod["status"]["containerStatuses"].Items()) {
      const Stamp end = When(container["state"]["terminated"]["finishedAt"]);
      if (end.base != ClockBase::kNone &&
          (job.detail.end.base == ClockBase::kNone || end.reading < job.detail.end.reading))
        job.detail.end = end;
    }
    for (auto& [reason, when] : WhyPodEnded(pod))
      job.detail.reasons.push_back({std::move(reason), host(), when, line});
    ReadRestarts(pod, host(), line, restarts_[FullName(pod, id)]);
  }

  static void ReadRestarts(Value pod, RefIndex host, std::uint32_t line, std::vector<Restart>& restarts) {
    std::set<std::string> with_gpus;
    for (const Value container : pod["spec"]["containers"].Items()) {
      if (ContainerUsesGpus(container)) with_gpus.insert(container["name"].Text());
    }
    for (const Value container : pod["status"]["containerStatuses"].Items()) {
      const Value ended = container["lastState"]["terminated"];
      Restart restart{When(ended["startedAt"]), When(ended["finishedAt"]),
                      When(container["state"]["running"]["startedAt"])};
      if (restart.again.base == ClockBase::kNone || !with_gpus.contains(container["name"].Text())) continue;
      PodReasons reasons;
      AddWhyContainerEnded(pod, ended, reasons);
      for (auto& [reason, when] : reasons) restart.reasons.push_back({std::move(reason), host, when, line});
      if (!reasons.empty()) restarts.push_back(std::move(restart));
    }
  }

  // Kubernetes keeps only each container's last end. Those near the newest are the end of one attempt.
  void AddEarlierAttempt(std::vector<Restart>& restarts, Reported<JobDetail>& job) {
    // The other ranks fail within NCCL's usual timeout of the first.
    constexpr Duration kSameEnd = 10min;
    if (restarts.empty()) return;
    std::ranges::stable_sort(restarts, {}, [](const Restart& restart) { return restart.end.reading; });
    const Time newest = restarts.back().end.reading;
    std::erase_if(restarts, [&](const Restart& restart) { return restart.end.reading < newest - kSameEnd; });
    Reported<JobDetail> earlier = job;
    earlier.stamp = restarts.front().start;
    earlier.detail.end = restarts.front().end;
    earlier.detail.state = "FAILED";
    earlier.detail.reasons.clear();
    if (restarts.back().left) earlier.detail.allocations.clear();
    for (Restart& restart : restarts) {
      if (restart.left) earlier.detail.allocations.push_back({.host = *restart.left});
      std::ranges::move(restart.reasons, std::back_inserter(earlier.detail.reasons));
      if (restart.again.reading > job.stamp.reading) job.stamp = restart.again;
    }
    sink().Add<JobDetail>(std::move(earlier));
  }

  // An event outlives its cause, so only that of a job that failed counts.
  void ReadEvent(Value event, std::uint32_t line) {
    const auto found = job_of_pod_.find(FullName(event, event["involvedObject"]["name"].Text()));
    if (found == job_of_pod_.end() || found->second->detail.state != "FAILED") return;
    if (std::optional<FailureDetail> reason = ReasonIn(event))
      found->second->detail.reasons.push_back(
          {std::move(*reason), found->second->subject, When(event["lastTimestamp"]), line});
  }

  std::map<std::string, Reported<JobDetail>> jobs_;  // These four are by namespace and name.
  std::map<std::string, std::vector<Restart>> restarts_;
  std::map<std::string, Time> newest_pods_;
  std::map<std::string, Reported<JobDetail>*> job_of_pod_;
};

bool ClaimsKubectl(std::string_view head) {
  static const Pattern kStart(R"(^\s*\{\s*(?:"kind"\s*:\s*"\w+"\s*,\s*)?"apiVersion"\s*:\s*"(?:apps/)?v1")");
  return kStart.Find(head).has_value();
}

}  // namespace

const TextFormat kKubectl{"kubectl-json", ClaimsKubectl, MakeParser<KubectlParser>};

}  // namespace walkdown::inline formats
