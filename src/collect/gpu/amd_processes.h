#pragma once

#include <span>

#include "base/host_fs.h"
#include "model/observations/node_facts.h"

namespace walkdown::inline collect {

// Sets the users of each GPU that AMD's compute driver knows by its PCI address.
void ListAmdGpuUsers(HostFs& fs, std::span<LocalGpu> gpus);

}  // namespace walkdown::inline collect
