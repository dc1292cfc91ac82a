#pragma once

#include "cli/arguments.h"
#include "sources/case.h"
#include "sources/read_callbacks.h"

namespace walkdown::inline cli {

// Fetches what `walkdown serve` holds on the question, and completes the question from its answer.
Result<void> ReadWalkdown(const ServerArguments& arguments, bool whole_fleet, Question& question,
                          const ReadCallbacks& callbacks);

}  // namespace walkdown::inline cli
