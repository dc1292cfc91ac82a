#pragma once

#include "cli/commands.h"
#include "wire/sample_batch.h"

namespace walkdown::inline cli {

// The series of pages in the text format, and those that a Prometheus has now. Their values are not kept.
Result<SampleBatch> ReadSeries(const CardinalityArguments& arguments, const Console& console);

}  // namespace walkdown::inline cli
