// The job as Kubernetes has it: one pod on each host.
#include <fmt/format.h>

#include "base/text.h"
#include "sim/writers.h"

namespace walkdown::inline sim {

std::string PodOf(const SimIncident& incident, int host) {
  return fmt::format("{}-worker-{}", incident.scenario().job_id, host);
}

std::string PodList(const SimIncident& incident) {
  const SimFleet& fleet = incident.fleet();
  const bool failed = incident.fate() != JobFate::kRunsOn;
  const std::string start = Rfc3339(incident.TrueTime(SimIncident::kJobStart));
  const std::string state =
      failed ? fmt::format(R"("terminated": {{"exitCode": 1, "reason": "Error", "finishedAt": "{}"}})",
                           Rfc3339(incident.TrueTime(incident.exit())))
             : fmt::format(R"("running": {{"startedAt": "{}"}})", start);
  std::vector<std::string> pods;
  for (int host = 0; host < fleet.job_hosts(); ++host) {
    pods.push_back(fmt::format(
        R"({{"kind": "Pod", "metadata": {{"name": "{}", "namespace": "training", "labels": {{"job-name": "{}"}}}}, )"
        R"("spec": {{"nodeName": "{}", "containers": [{{"name": "trainer", "resources": {{"limits": {{"nvidia.com/gpu": "{}"}}}}}}]}}, )"
        R"("status": {{"phase": "{}", "startTime": "{}", "containerStatuses": [{{"name": "trainer", "state": {{{}}}}}]}}}})",
        PodOf(incident, host), incident.scenario().job_id, fleet.Host(host), fleet.gpus(),
        failed ? "Failed" : "Running", start, state));
  }
  return fmt::format("{{\"apiVersion\": \"v1\", \"items\": [\n{}\n], \"kind\": \"List\"}}\n",
                     Join(pods, ",\n"));
}

}  // namespace walkdown::inline sim
