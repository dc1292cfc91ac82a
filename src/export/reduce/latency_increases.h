#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include "model/catalogue/latency_bucket.h"
#include "model/observations/collector_output.h"

namespace walkdown::inline exporting {

// The server gets what each bucket gained, by disk and by job. Most gain nothing, and so cost it no series.
class LatencyIncreases {
 public:
  using Counts = std::map<std::pair<PartRef, LatencyBucket>, double>;

  void Observe(const CollectorOutput& collected);
  // Since the last call.
  Counts Take() { return std::exchange(gained_, {}); }

 private:
  std::unordered_map<std::string, double> last_;
  Counts gained_;
};

}  // namespace walkdown::inline exporting
