#pragma once

#include <span>

#include "base/result.h"
#include "model/evidence/evidence.h"
#include "resolve/attempts/job_choice.h"
#include "resolve/timeline/clocks.h"

namespace walkdown::inline resolve {

// Splits the job's logs and records into attempts, and removes from the sources all but the one that is asked
// for, by default the last. Sets that attempt's number and life, and the job's other attempts. Returns the
// scheduler's record of it, if there is one.
Result<std::optional<JobRecord>> ChooseAttempt(std::span<Source> sources, const JobCandidate& candidate,
                                               std::optional<int> wanted, const Clocks& clocks, Job& job);

}  // namespace walkdown::inline resolve
