#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/run_settings.h"
#include "runs/test_run.h"

namespace walkdown::inline runs {

struct Slo {
  std::string name;
  std::string objective;
  double budget = 0;
  std::size_t measured = 0;
  std::size_t unmeasured = 0;
  std::vector<std::pair<const TestRun*, std::string>> offenders;  // The newest first, each with its figure.

  // met, missed, or unknown while no run was measured.
  std::string_view State() const;
};

// Over the runs of the window that ends `now`.
std::vector<Slo> JudgeSlos(std::span<const TestRun> runs, const SloSettings& settings, Time now);

}  // namespace walkdown::inline runs
