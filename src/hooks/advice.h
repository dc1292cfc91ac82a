#pragma once

#include <string>
#include <vector>

#include "model/evidence/evidence.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline hooks {

// What to do with a job that has failed.
struct Advice {
  enum class Kind : std::uint8_t { kRetry, kRetryElsewhere, kStop };

  Kind kind = Kind::kStop;
  std::vector<std::string> avoid;  // Hosts.

  // "retry", "retry-elsewhere node[01-02]" or "stop".
  std::string Words() const;
};

// With no cause, or with any error of the job's own, it is to stop.
Advice AdviseOn(const Verdict& verdict, const Evidence& evidence);

}  // namespace walkdown::inline hooks
