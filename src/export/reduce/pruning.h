#pragma once

#include <string>
#include <vector>

#include "config/cardinality.h"
#include "formats/metrics/labels.h"

namespace walkdown::inline exporting {

struct Pruned {
  Labels kept;
  std::vector<Labels> lookups;  // Info series that hold what was moved or hashed.
};

// An info series is left whole, since it is how the others are looked up.
Pruned Prune(const Labels& labels, const Cardinality& settings);

// The same on every host, and in every release.
std::string HashedValue(std::string_view value, std::uint64_t buckets);

}  // namespace walkdown::inline exporting
