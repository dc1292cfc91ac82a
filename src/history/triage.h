#pragma once

#include <functional>

#include "history/attempt_result.h"
#include "history/job_index.h"
#include "resolve/resolver.h"

namespace walkdown::inline history {

struct TriageOptions {
  ResolveOptions resolve;  // Its job and attempt are set for each.
  Interval window;         // A job that is known to lie outside it is not diagnosed.
  Covers covers = Covers::kWholeAttempt;
  // Sources that are fetched only when their job's turn has come. May be empty.
  std::function<std::vector<Observations>(const IndexedJob&)> fetch;
  std::function<void(double done)> progress;  // May be empty.
};

// Diagnoses each attempt as `explain --job` does, and adds its row.
void Triage(JobIndex& index, const TriageOptions& options, JobHistory& history);

}  // namespace walkdown::inline history
