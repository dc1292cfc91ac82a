#include "check/computation.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <future>

#include "base/text.h"
#include "check/tool_tests.h"
#include "formats/tree.h"

namespace walkdown::inline check {
namespace {

constexpr Duration kQuickComputation = 5s;
// For a driver to wake eight GPUs and compile the kernel.
constexpr Duration kTimeToStart = 2min;
constexpr int kMostSamplesOfLoad = 600;

CommandResult RunWatched(const std::vector<std::string>& command, Duration length, NodeSampler* sampler) {
  std::future<CommandResult> running =
      std::async(std::launch::async, RunOnAllGpus, command, length + kTimeToStart);
  const Duration interval =
      std::clamp<Duration>(std::min<Duration>(length / 10, 1s), length / kMostSamplesOfLoad, length);
  while (running.wait_for(std::max<Duration>(interval, 50ms)) != std::future_status::ready) {
    if (sampler != nullptr) sampler->Sample();
  }
  return running.get();
}

// Returns how it went.
TestDetail ReadComputation(const CommandResult& ran, Results& results) {
  const Result<Tree> answer = ParseJson(ran.output);
  if (ran.probe.status != ProbeStatus::kOk || !answer)
    return {.status = TestStatus::kUnfinished, .why = "the computation " + ran.probe.detail};
  std::string error = answer->Root()["error"].Text();
  if (answer->Root()["absent"]) return {.status = TestStatus::kUnavailable, .why = error};
  const std::vector<Value> gpus = answer->Root()["gpus"].Items();
  for (const Value gpu : gpus) {
    const std::optional<PciAddress> pci = ParsePciAddress(gpu["pci"].Text());
    if (const std::string own = gpu["error"].Text(); !own.empty())
      error = fmt::format("on {}, {}", gpu["pci"].Text(), own);
    std::vector<std::string> digests;
    for (const Value digest : gpu["digests"].Items()) digests.push_back(digest.Text());
    if (pci)
      results.sink().Property(results.sink().Ref({.kind = RefKind::kGpu, .pci = pci}, 0), kResultDigests,
                              Join(digests, ","), 0);
  }
  if (error.empty() && gpus.empty()) error = "CUDA shows no GPU";
  return {.status = error.empty() ? TestStatus::kRan : TestStatus::kUnfinished,
          .why = error.empty() ? Count(gpus.size(), "GPU") : error};
}

// Its own files ask for one model's speed, and this asks for none.
void LoadWithRvs(Duration length, NodeSampler& sampler, Results& results) {
  const std::string actions = fmt::format(
      "actions:\n- {{name: load, device: all, module: gst, parallel: true, count: 1, duration: {}, "
      "copy_matrix: false, "
      "target_stress: 1, matrix_size_a: 8640, matrix_size_b: 8640, matrix_size_c: 8640, ops_type: sgemm}}\n",
      length / 1ms);
  const Descriptor file(::memfd_create("rvs.conf", MFD_CLOEXEC));
  std::ignore = ::write(*file, actions.data(), actions.size());
  const CommandResult ran =
      RunWatched({"rvs", "-c", fmt::format("/proc/{}/fd/{}", ::getpid(), *file)}, length, &sampler);
  if (ran.probe.status == ProbeStatus::kHung || !ran.output.contains("GFLOPS")) {
    results.NoteFailure(NodeTest::kLoad, ran);
    return;
  }
  results.Keep("rvs", "rvs", ran.output);
  results.Note(NodeTest::kLoad, TestStatus::kRan, "rvs, for " + FormatDuration(length));
}

}  // namespace

void RunComputation(const CheckOptions& options, GpuVendor vendor, NodeSampler& sampler, Results& results) {
  const bool loads = options.level == CheckLevel::kLoad;
  if (vendor != GpuVendor::kNvidia) {
    results.Note(NodeTest::kSameResults, TestStatus::kUnavailable, "it runs only on NVIDIA's GPUs");
    if (loads) LoadWithRvs(options.load, sampler, results);
    return;
  }
  const Duration length = loads ? options.load : kQuickComputation;
  const CommandResult ran =
      RunWatched({fmt::format("/proc/{}/exe", ::getpid()), "check", "--compute", "--root", options.root,
                  "--duration", fmt::format("{}ms", length / 1ms)},
                 length, loads ? &sampler : nullptr);
  const auto [test, status, why] = ReadComputation(ran, results);
  results.Note(NodeTest::kSameResults, status, why);
  if (loads)
    results.Note(NodeTest::kLoad, status, status == TestStatus::kRan ? "for " + FormatDuration(length) : why);
}

}  // namespace walkdown::inline check
