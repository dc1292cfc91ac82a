#pragma once

#include "cli/history_arguments.h"
#include "history/attempt_rows.h"

namespace walkdown::inline cli {

// Reads the files, schedulers and metrics that the flags name, and diagnoses each attempt in the window.
Result<JobHistory> ReadHistory(const HistoryArguments& arguments, const Interval& window,
                               const Console& console);

}  // namespace walkdown::inline cli
