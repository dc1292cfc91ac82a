#pragma once

#include "config/remediation_policy.h"
#include "net/http_client.h"

namespace walkdown::inline schedulers {

// A client of the API server, by a kubeconfig or else by the pod's service account.
Result<HttpSend> KubernetesClient(const SchedulerSettings& settings);

}  // namespace walkdown::inline schedulers
