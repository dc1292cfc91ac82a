#pragma once

#include <span>

#include "resolve/source.h"

namespace walkdown::inline resolve {

// Gives each of the job's messages its global rank, where a pid, a local rank, a task or the launcher's
// report tells it. `one_host` says that the job shows no second host, and `tasks_are_ranks` that its
// scheduler started a task for each GPU.
void FindRanksOfFailures(std::span<Source> sources, bool one_host, bool tasks_are_ranks);

}  // namespace walkdown::inline resolve
