#pragma once

#include <absl/container/flat_hash_set.h>

#include "history/attempt_rows.h"

namespace walkdown::inline history {

// An error's words without what differs between runs: numbers, addresses and the folders of paths.
std::string ErrorSignature(std::string_view quote);

// The attempts that failed as the one before them did: of the same job, or of one that its user sent again
// under the same name.
absl::flat_hash_set<const AttemptRow*> FindSameFailures(const JobHistory& history);

}  // namespace walkdown::inline history
