#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "model/evidence/graph.h"
#include "model/observations/observations.h"

namespace walkdown::inline resolve {

// All the keys known to name one GPU, NIC or port.
struct KeySet {
  PartRef keys;
  Origin origin;
  Time first_seen = Interval{}.to;
};

// Finds sets of one device by any of their keys, since a modular switch has thousands of ports.
class KeySetIndex {
 public:
  // Call it again when the set at that position has gained a key.
  void Note(const PartRef& keys, std::size_t position);
  // The positions, in order, of the sets that share a key with `ref` and contradict it in none.
  std::vector<std::size_t> Matches(std::span<const KeySet> sets, const PartRef& ref) const;

 private:
  std::unordered_multimap<std::size_t, std::size_t> positions_;  // By the hash of a key.
};

// Merges the references to one device's GPUs, or to its interfaces, that share keys. A reference that fits
// two incompatible sets, such as a slot that held two GPUs, joins neither.
std::vector<KeySet> MergeKeySets(std::vector<const KeySet*> sightings);

}  // namespace walkdown::inline resolve
