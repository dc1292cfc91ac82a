#include "runs/compare/flaky_gpus.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/hypergeometric.hpp>

namespace walkdown::inline runs {
namespace {

// The chance of naming any healthy GPU.
constexpr double kFalseAccusations = 0.01;
constexpr std::size_t kFewestFailures = 3;

// Fisher's exact test, on one side.
double ChanceOf(const FlakyGpu& gpu) {
  const boost::math::hypergeometric failures(static_cast<unsigned>(gpu.failures + gpu.other_failures),
                                             static_cast<unsigned>(gpu.runs),
                                             static_cast<unsigned>(gpu.runs + gpu.other_runs));
  if (gpu.failures <= support(failures).first) return 1;
  return cdf(complement(failures, static_cast<unsigned>(gpu.failures - 1)));
}

struct Tally {
  std::size_t runs = 0;
  std::size_t failures = 0;
};

}  // namespace

std::vector<FlakyGpu> FindFlakyGpus(std::span<const TestRun> runs) {
  std::map<std::string, Tally> by_test;
  std::map<std::string, std::map<std::string, Tally>> by_gpu;
  std::map<std::string, std::string> hosts;
  std::map<std::string, std::set<std::string>> failed_commits;
  std::set<std::pair<std::string, std::string>> passed;
  for (const TestRun& run : runs) {
    if (run.state == RunState::kPassed) passed.emplace(run.test, run.commit);
  }
  std::set<std::string> beyond_one_commit;
  for (const TestRun& run : runs) {
    if (run.gpus.empty()) continue;
    const bool failed = run.state != RunState::kPassed;
    const auto count = [&](Tally& tally) { tally = {tally.runs + 1, tally.failures + (failed ? 1U : 0U)}; };
    count(by_test[run.test]);
    for (const std::string& uuid : run.gpus) {
      count(by_gpu[uuid][run.test]);
      hosts[uuid] = run.host;
      if (!failed) continue;
      // A broken commit that is tried again and again on one runner says nothing of its GPU.
      failed_commits[uuid].insert(run.commit);
      if (failed_commits[uuid].size() >= kFewestFailures || passed.contains({run.test, run.commit}))
        beyond_one_commit.insert(uuid);
    }
  }

  std::vector<std::pair<double, FlakyGpu>> found;
  for (const std::string& uuid : beyond_one_commit) {
    FlakyGpu gpu{uuid, hosts[uuid]};
    for (const auto& [test, here] : by_gpu[uuid]) {
      // A test that runs nowhere else cannot be told from its GPU.
      if (here.runs == by_test[test].runs) continue;
      gpu.runs += here.runs;
      gpu.failures += here.failures;
      gpu.other_runs += by_test[test].runs - here.runs;
      gpu.other_failures += by_test[test].failures - here.failures;
    }
    if (gpu.failures >= kFewestFailures &&
        ChanceOf(gpu) * static_cast<double>(by_gpu.size()) < kFalseAccusations)
      found.emplace_back(ChanceOf(gpu), gpu);
  }
  std::ranges::stable_sort(found, {}, &std::pair<double, FlakyGpu>::first);
  std::vector<FlakyGpu> gpus;
  for (auto& [chance, gpu] : found) gpus.push_back(std::move(gpu));
  return gpus;
}

std::string ToString(const FlakyGpu& gpu) {
  return fmt::format("{} of {} runs failed or hung on {} in {}, against {} of {} on other GPUs", gpu.failures,
                     gpu.runs, gpu.uuid, gpu.host, gpu.other_failures, gpu.other_runs);
}

}  // namespace walkdown::inline runs
