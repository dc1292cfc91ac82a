#pragma once

#include <algorithm>

#include "base/text.h"
#include "formats/tree.h"

namespace walkdown::inline formats {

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
