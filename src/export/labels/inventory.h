// What the node's facts tell the server's graph.
#pragma once

#include <vector>

#include "model/observations/node_facts.h"
#include "model/observations/observations.h"

namespace walkdown::inline exporting {

// Its parts, their properties, their cables, and the NICs that are nearest to each GPU. Nothing is dated.
Observations InventoryOf(const std::string& hostname, const NodeFacts& node);
// One for each job that has ranks here.
std::vector<Observations> RanksOf(const NodeFacts& node);

}  // namespace walkdown::inline exporting
