#pragma once

#include <algorithm>

#include "base/text.h"
#include "formats/tree.h"
#include "model/observations/scheduling.h"

namespace walkdown::inline formats {

inline std::string JobOfPodObject(Value pod) {
  std::string id = OwnerOfPod(pod["metadata"]["name"].Text());
  // The last of these that a pod has is that of the largest whole.
  for (const std::string_view label :
       {"job-name", "training.kubeflow.org/job-name", "jobset.sigs.k8s.io/jobset-name"}) {
    if (const Value named = pod["metadata"]["labels"][label]) id = named.Text();
  }
  return id;
}

inline int Accelerators(Value resources) {
  constexpr double kMostOfAKind = 1024;
  double count = 0;
  for (const auto& [name, amount] : resources.Members()) {
    // HAMi's nvidia.com/gpumem and gpucores are shares of a GPU.
    if (ContainsAny(name, {"/gpu", "/mig-", "habana.ai/"}) && !ContainsAny(name, {"mem", "core"}) &&
        amount.Number() > 0)
      count += std::clamp(*amount.Number(), 1.0, kMostOfAKind);
  }
  return static_cast<int>(count);
}

inline bool HasAccelerator(Value resources) {
  return std::ranges::any_of(resources.Members(), [](const auto& resource) {
    return ContainsAny(resource.first, {"/gpu", "/mig-", "habana.ai/"}) && resource.second.Number() > 0;
  });
}

// A claim does not say what kind of device it is for, and nearly all are for accelerators.
inline bool ContainerUsesGpus(Value container) {
  return HasAccelerator(container["resources"]["limits"]) || container["resources"]["claims"].First();
}

inline bool PodUsesGpus(Value pod) {
  return std::ranges::any_of(pod["spec"]["containers"].Items(), ContainerUsesGpus);
}

}  // namespace walkdown::inline formats
