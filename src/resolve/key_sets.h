#pragma once

#include <vector>

#include "model/graph.h"
#include "model/observations.h"

namespace walkdown {

// All the keys known to name one GPU, NIC or port.
struct KeySet {
  PartRef keys;
  Origin origin;
  Time first_seen = Interval{}.to;
};

// Whether two references of one device share a key and contradict each other in none.
bool MayBeSame(const PartRef& a, const PartRef& b);

// Merges the references to one device's GPUs, or to its interfaces, that share keys. A reference that fits
// two incompatible sets, such as a slot that held two GPUs, joins neither.
std::vector<KeySet> MergeKeySets(std::vector<KeySet> sightings);

}  // namespace walkdown
