#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "model/catalogue/cause_id.h"

namespace walkdown::inline model {

// What the simulator did, and so the answer that a diagnosis of its files should reach.
struct Injected {
  CauseId cause;
  std::string part;
  std::string host;           // Empty for a part that is in no host.
  std::optional<Time> onset;  // Empty when it was there before the job.
  bool harms_job = true;
};

}  // namespace walkdown::inline model
