#pragma once

#include <span>

#include "resolve/source.h"
#include "resolve/topology/device_names.h"

namespace walkdown::inline resolve {

// Adds every host and switch, and the hardware in them, to the graph. A process is its host until its rank is
// known.
PartTable IdentifyParts(std::span<const Source> sources, const DeviceNames& names, Graph& graph,
                        std::vector<std::string>& notes);

}  // namespace walkdown::inline resolve
