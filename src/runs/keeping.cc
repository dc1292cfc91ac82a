#include "runs/keeping.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "runs/compare/compare.h"

/// @limits `run`
/// - It keeps the profiles of {kMostInAnHour} failed or slow runs of one test in an hour, and of one good run
///   in ten.

namespace walkdown::inline runs {

bool KeepsProfile(const TestRun& run, std::span<const TestRun> all) {
  constexpr std::size_t kGoodRunsForOne = 10;
  constexpr std::ptrdiff_t kMostInAnHour = 6;
  const auto profiled = [](const TestRun& one) {
    return one.files.contains(run_file::kProfile) || one.files.contains(run_file::kOtherProfile);
  };
  if (run.Eventful())
    return std::ranges::count_if(all, [&](const TestRun& one) {
             return one.test == run.test && one.id != run.id && one.Eventful() && profiled(one) &&
                    run.start - one.start < 1h;
           }) < kMostInAnHour;
  const Runs history = HistoryOf(run, all);
  return std::ranges::none_of(std::span(history).last(std::min(history.size(), kGoodRunsForOne - 1)),
                              [&](const TestRun* one) { return !one->anomalous && profiled(*one); });
}

bool IsSampled(std::string_view trace_id, double share) {
  return std::ldexp(static_cast<double>(XXH3_64bits(trace_id.begin(), trace_id.size()) >> 11U), -53) < share;
}

}  // namespace walkdown::inline runs
