// What the last diagnosis of each run found, for `history`.
#pragma once

#include "history/attempt_rows.h"
#include "live/fleet/attempt_index.h"
#include "store/state_store.h"

namespace walkdown::inline live {

// Joins it with what earlier diagnoses of the run found, whose evidence may have left the look-back since.
Result<void> StoreResult(StateStore& state, const JobRun& run, AttemptResult result, Time now);
Result<void> DropResultsBefore(StateStore& state, Time time);

// The stored runs with their results. It diagnoses nothing again.
Result<JobHistory> StoredHistory(StateStore& state, const Interval& window, Time now);

}  // namespace walkdown::inline live
