#pragma once

#include "model/observations/observations.h"
#include "sources/prometheus_api.h"

namespace walkdown::inline sources {

// The jobs that the labels of GPU metrics name, as a scheduler would list them. Their times are right to five
// minutes, and nothing says how they ended. It takes a query or two for each day.
Result<Observations> ListJobsInLabels(const PrometheusApi& api, const Interval& window,
                                      const std::function<void(double done)>& progress);

}  // namespace walkdown::inline sources
