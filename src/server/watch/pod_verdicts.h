#pragma once

#include <map>
#include <string>

#include "net/http_client.h"
#include "schedulers/kubernetes_pods.h"
#include "server/evidence_reader.h"

namespace walkdown::inline server {

// Tells a workload why its pods failed, in an Event and an annotation. It is for one thread.
class PodVerdicts {
 public:
  PodVerdicts(const EvidenceReader& reader, HttpSend send) : reader_(reader), send_(std::move(send)) {}

  Result<void> Publish(const std::vector<FailedContainer>& failed, Time now);

 private:
  Result<void> PublishOne(const FailedContainer& last, Time now);

  const EvidenceReader& reader_;
  HttpSend send_;
  std::map<std::string, Time> told_;  // The end of the failure, by the workload's uid.
};

}  // namespace walkdown::inline server
