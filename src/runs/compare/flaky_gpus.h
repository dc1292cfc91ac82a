#pragma once

#include <span>
#include <string>
#include <vector>

#include "runs/test_run.h"

namespace walkdown::inline runs {

struct FlakyGpu {
  std::string uuid;
  std::string host;  // Where it was last.
  std::size_t runs = 0;
  std::size_t failures = 0;
  std::size_t other_runs = 0;  // Of the same tests, on other GPUs.
  std::size_t other_failures = 0;
};

// The GPUs on which tests fail or hang far more often than elsewhere. GPUs that always run together are all
// named.
std::vector<FlakyGpu> FindFlakyGpus(std::span<const TestRun> runs);

std::string ToString(const FlakyGpu& gpu);

}  // namespace walkdown::inline runs
