#pragma once

#include <span>

#include "model/evidence.h"
#include "resolve/clocks.h"
#include "resolve/source.h"

namespace walkdown {

// Connects each GPU to the NIC it sends through, and each NIC and port to its cable.
void ConnectWiring(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                   Evidence& evidence);

}  // namespace walkdown
