#pragma once

#include "base/log.h"
#include "export/reduce/reducer.h"
#include "model/observations/collector_output.h"

namespace walkdown::inline exporting {

// As metrics.
void DescribeReduction(const Reducer::Report& report, CollectorOutput& out);

// Tells the operator when a budget begins to shed, and when it stops.
class ShedNotice {
 public:
  void Follow(const Reducer::Report& report, const Log& log);

 private:
  bool shedding_ = false;
};

}  // namespace walkdown::inline exporting
