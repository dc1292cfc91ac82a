// When and how an attempt ended.
#pragma once

#include "model/evidence/evidence.h"
#include "resolve/attempts/job_choice.h"
#include "resolve/timeline/clocks.h"

namespace walkdown::inline resolve {

Attempt AttemptOf(const JobRecord& record, int number, const Clocks& clocks);

// A bad ending as one more message of the scheduler's, which is weighed with those of the log.
std::optional<ProcessFailure> EndingAsFailure(const Attempt& attempt, PartIndex job);

// Without a scheduler's word, the job has ended when its log says that it is complete, or when its GPUs carry
// another job's label. Call this once its records are placed.
void InferEnd(Evidence& evidence);

}  // namespace walkdown::inline resolve
