#pragma once

#include <vector>

#include "model/verdict/chart.h"
#include "report/json_values.h"

// What web/ draws.
namespace walkdown::inline report {

// Five digits are more than a chart shows, and keep a page small.
Json Rounded(std::optional<double> value);
Json TraceValue(const Trace& trace);
// Unix seconds.
Json TimesValue(const std::vector<Time>& times);
// The members `times` and `charts`.
Json ChartsValue(const ChartSet& charts);

}  // namespace walkdown::inline report
