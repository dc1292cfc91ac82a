#pragma once

#include <string>

#include "wire/sample_batch.h"

namespace walkdown::inline wire {

// The raw samples in an answer of Prometheus's query API. It fails with kUnavailable for one that is partial.
Result<SampleBatch> DecodeQueryMatrix(const std::string& body);

}  // namespace walkdown::inline wire
