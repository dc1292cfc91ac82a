#pragma once

#include <string>
#include <vector>

#include "runs/compare/history.h"

// How the machine and the software differed from the runs before. A lone host has no peers, so its peers are
// its history.
namespace walkdown::inline runs {

enum class Blame : std::uint8_t { kMachine, kEnvironment, kDoubt };

struct RunCause {
  Blame blame{};
  std::string cause;  // A cause of the catalogue, or "changed", "flaky_gpu" or "rerun".
  std::string part;
  std::string text;
  double slowdown = 0;  // About how much it can account for, as a share of the usual time.
};

// The machine is blamed when it accounts for this much of the loss.
inline constexpr double kMostOfIt = 0.5;

double SlowdownBy(const std::vector<RunCause>& causes, Blame blame);

// The largest first. A doubt is a difference that may be the machine's doing or the code's.
std::vector<RunCause> MachineCauses(const TestRun& run, const Runs& baseline);
// Apart from those, since every run differs a little in it. Empty unless its core was slower.
std::optional<RunCause> SlowCore(const TestRun& run, const Runs& baseline);
// The reference load that was slowed most, if one was beyond its noise. It is a doubt, since the test may be
// indifferent to what slowed that load, or be the cause of it.
std::optional<RunCause> SlowReferenceLoad(const TestRun& run, const Runs& baseline);
std::vector<RunCause> EnvironmentChanges(const TestRun& run, const Runs& baseline);

// What its history measured and this run did not, or no run did although it matters. In words.
std::vector<std::string> Unmeasured(const TestRun& run, const Runs& baseline);

}  // namespace walkdown::inline runs
