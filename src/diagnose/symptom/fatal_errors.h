// Which of a job's errors ended it, and which of those is the origin.
#pragma once

#include <optional>
#include <vector>

#include "model/evidence/evidence.h"

namespace walkdown::inline diagnose {

using Errors = std::vector<const ProcessFailure*>;

struct FatalErrors {
  Errors all;  // No progress follows them. In the order of their logs.
  Errors
      origins;  // Of one cause, with the one to quote first. Empty when there are only echoes and clean-up.
  const ProcessFailure* finish = nullptr;  // The work was complete before them.

  // The origin, else the first echo, else the launcher's word. Null when there is no error.
  const ProcessFailure* First() const;
};

// `working` is the time for which the GPUs were busy, if they still are when their metrics end.
FatalErrors FindFatalErrors(const Evidence& evidence, std::optional<Interval> working);

}  // namespace walkdown::inline diagnose
