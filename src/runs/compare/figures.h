#pragma once

#include <string>

#include "runs/test_run.h"

namespace walkdown::inline runs {

// Adds what a test says of itself, in JSON or JUnit, to `figures` and `failed_cases`.
Result<void> ReadFigures(const std::string& path, const std::string& text, TestRun& into);

}  // namespace walkdown::inline runs
