#pragma once

#include "model/observations/collector_output.h"

namespace walkdown::inline exporting {

// Series whose value is 1, and whose labels join one layer to the next: a rank to its GPU and NIC, a GPU to
// each of its tenants, and an interface to its neighbour.
std::vector<Measurement> IdentitySeries(const NodeFacts& node);

}  // namespace walkdown::inline exporting
