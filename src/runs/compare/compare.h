#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/verdict/verdict.h"
#include "runs/compare/earlier_runs.h"
#include "runs/compare/flaky_gpus.h"
#include "runs/compare/run_causes.h"

// Was it the commit or the machine? Pure, like the diagnosis.
namespace walkdown::inline runs {

enum class RunVerdict : std::uint8_t { kSame, kCode, kMachine, kEnvironment, kNotComparable, kInconclusive };
std::string_view ToString(RunVerdict verdict);

struct CompareOptions {
  double least_change = 0.05;
  std::string branch;  // When set, only its runs are history.
};

struct GrownSpan {
  std::string name;
  double usual_seconds = 0;
  double seconds = 0;
};

// It points into the runs that it was made from.
struct Comparison {
  const TestRun* run = nullptr;
  RunVerdict verdict = RunVerdict::kInconclusive;
  std::string summary;
  bool rerun = false;                    // It is inconclusive, and one more run would tell.
  std::vector<FigureJudgement> figures;  // The worst first.
  Runs baseline;
  std::vector<RunCause> causes;  // The likeliest first.
  std::optional<GrownSpan> span;
  const TestRun* first_bad = nullptr;  // Where the history shifted, and the run before that.
  const TestRun* last_good = nullptr;
  const TestRun* good_profile = nullptr;
  std::vector<FlakyGpu> flaky_gpus;
  std::vector<std::string> notes;

  bool Slower() const { return !figures.empty() && figures.front().regressed; }
};

// `all` has the oldest first. `diagnosis` is the engine's verdict on the run's own evidence, or null.
Comparison Compare(const TestRun& run, std::span<const TestRun> all, const Verdict* diagnosis,
                   const CompareOptions& options = {});

}  // namespace walkdown::inline runs
