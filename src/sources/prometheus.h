#pragma once

#include "sources/prometheus_scope.h"
#include "sources/read_callbacks.h"

namespace walkdown::inline sources {

// Fetches the raw samples that bear on the subject. Each answer, and each query that failed, is one source.
// Fails when the server cannot be used or has nothing. The callbacks are called one at a time.
Result<void> ReadPrometheus(const PrometheusApi& api, const Subject& subject, const Interval& window,
                            int concurrency, const ReadCallbacks& callbacks);

}  // namespace walkdown::inline sources
