#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "net/http_client.h"

namespace walkdown::inline schedulers {

struct KubernetesObject {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
};

// One run of a container that ended with an error.
struct FailedContainer {
  std::string space;
  std::string pod;
  std::string container;
  std::string host;
  std::string job;
  bool previous = false;  // It has been started again since.
  Time end;
  KubernetesObject workload;  // The pod's controller, or else the pod.

  std::string LogName() const { return "pods/" + space + "/" + pod + "/" + container + ".log"; }
};

struct GpuPods {
  std::string list;  // As `kubectl get pods -o json` prints it. Empty when there are none.
  std::vector<FailedContainer> failed;
};

// Those that have started, in one namespace or with an empty one in all.
Result<GpuPods> ListGpuPods(const HttpSend& send, const std::string& space = {});
Result<std::string> LastLinesOf(const HttpSend& send, const FailedContainer& run);

}  // namespace walkdown::inline schedulers
