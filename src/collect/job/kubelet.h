#pragma once

#include <string_view>

#include "base/host_fs.h"
#include "base/result.h"
#include "model/observations/node_facts.h"

namespace walkdown::inline collect {

// The GPUs that a ListPodResourcesResponse grants.
Result<NodeFacts> ReadPodResources(std::string_view answer);

// Gives a UUID or a PCI address to each grant that names a device file. The number in that name is not the
// GPU's index, and on many hosts the two differ.
void IdentifyDeviceFiles(HostFs& fs, std::vector<GpuGrant>& grants);

}  // namespace walkdown::inline collect
