#pragma once

#include <span>
#include <string_view>

#include "runs/compare/history.h"

namespace walkdown::inline runs {

// Every failed or anomalous run would have one, and so would one good run in ten, for them to be held
// against.
bool KeepsProfile(const TestRun& run, std::span<const TestRun> all);
// The same traces are chosen wherever this is asked.
bool IsSampled(std::string_view trace_id, double share);

}  // namespace walkdown::inline runs
