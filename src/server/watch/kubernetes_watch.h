#pragma once

#include <map>
#include <set>
#include <string>

#include "live/monitor.h"
#include "net/http_client.h"
#include "schedulers/kubernetes_pods.h"
#include "server/watch/pod_verdicts.h"

namespace walkdown::inline server {

// Learns jobs and their endings from the pods with GPUs, and reads the last lines of each container that
// failed. Without `verdicts`, it only lists pods and gets their logs. One thread calls Poll.
class KubernetesWatch {
 public:
  KubernetesWatch(Monitor& monitor, HttpSend send, std::optional<PodVerdicts> verdicts = {})
      : monitor_(monitor), send_(std::move(send)), verdicts_(std::move(verdicts)) {}

  Result<void> Poll(Time now);

 private:
  struct Known {
    std::string state;  // All of its records in short.
    Time told;
    Observations records;
  };

  Result<void> TellJobs(const std::string& pods, Time now);
  Result<void> ReadLastLines(const std::vector<FailedContainer>& failed, Time now);

  Monitor& monitor_;
  HttpSend send_;
  std::optional<PodVerdicts> verdicts_;
  std::map<std::string, Known> jobs_;  // By namespace and name.
  std::set<std::string> read_;         // The runs of containers whose logs are stored.
};

}  // namespace walkdown::inline server
