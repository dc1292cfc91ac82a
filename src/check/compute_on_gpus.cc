#include <fmt/format.h>
#include <xxhash.h>

#include <array>
#include <future>
#include <nlohmann/json.hpp>
#include <set>

#include "check/computation.h"
#include "check/cuda.h"
#include "check/gpu_kernel.h"
#include "collect/gpu/host_library.h"

namespace walkdown::inline check {
namespace {

constexpr unsigned kBlocks = 4096;
constexpr unsigned kThreadsInABlock = 256;
// About 35 TFLOP in a round, which is a tenth of a second on an A100.
constexpr unsigned kStepsInARound = 8192;
constexpr int kFewestRounds = 3;
constexpr std::size_t kMostDigests = 4;

class GpuComputation {
 public:
  explicit GpuComputation(const cuda::Library& library) : cuda_(library) {}

  nlohmann::json Run(int number, Duration length) {
    const Result<void> done = Compute(number, length);
    return {{"pci", bus_id_.data()}, {"digests", digests_}, {"error", done ? "" : done.error().message}};
  }

  template <typename Call, typename... Arguments>
  Result<void> Ask(const Call& call, Arguments... arguments) const {
    const int status = call(arguments...);
    if (status == cuda::kSuccess) return {};
    const char* name = nullptr;
    cuda_.error_name(status, &name);
    return Failure(ErrorKind::kUnavailable,
                   fmt::format("{} gave {}", call.name, name == nullptr ? std::to_string(status) : name));
  }

 private:
  Result<void> Compute(int number, Duration length) {
    constexpr int kFirstWithTheseTensorCores = 8;
    int device = 0;
    int generation = 0;
    cuda::Handle context = nullptr;
    cuda::Handle module = nullptr;
    cuda::Handle kernel = nullptr;
    cuda::DeviceAddress address = 0;
    std::vector<std::uint32_t> results(std::size_t{kBlocks} * kThreadsInABlock);
    const std::size_t bytes = results.size() * sizeof results[0];
    TRY(Ask(cuda_.device, &device, number));
    TRY(Ask(cuda_.bus_id, bus_id_.data(), static_cast<int>(bus_id_.size()) - 1, device));
    TRY(Ask(cuda_.attribute, &generation, cuda::kComputeCapabilityMajor, device));
    TRY(Ask(cuda_.retain_context, &context, device));
    TRY(Ask(cuda_.use_context, context));
    TRY(Ask(cuda_.load_module, &module, KernelSource(generation >= kFirstWithTheseTensorCores).c_str()));
    TRY(Ask(cuda_.function, &kernel, module, kKernelName));
    TRY(Ask(cuda_.allocate, &address, bytes));
    unsigned steps = kStepsInARound;
    std::array<void*, 2> arguments{&address, &steps};
    const Duration until = SteadyTime() + length;
    for (int round = 0; round < kFewestRounds || SteadyTime() < until; ++round) {
      TRY(Ask(cuda_.launch, kernel, kBlocks, 1U, 1U, kThreadsInABlock, 1U, 1U, 0U, nullptr, arguments.data(),
              nullptr));
      // It waits for the kernel.
      TRY(Ask(cuda_.copy_to_host, results.data(), address, bytes));
      if (digests_.size() < kMostDigests)
        digests_.insert(fmt::format("{:016x}", XXH3_64bits(results.data(), bytes)));
    }
    return {};
  }

  const cuda::Library& cuda_;
  std::array<char, 32> bus_id_{};
  std::set<std::string> digests_;
};

}  // namespace

std::string ComputeOnEveryGpu(const std::string& root, Duration length) {
  const HostFs fs(root);
  // The driver looks for its compiler by name, and finds one that is loaded already.
  std::ignore = LoadHostLibrary(fs, "libnvidia-ptxjitcompiler.so.1");
  const Result<void*> loaded = LoadHostLibrary(fs, "libcuda.so.1");
  if (!loaded) return nlohmann::json{{"absent", true}, {"error", loaded.error().message}}.dump();
  const cuda::Library library{*loaded};
  const GpuComputation any(library);
  int count = 0;
  if (const Result<void> ready =
          IfOk(any.Ask(library.init, 0U), [&] { return any.Ask(library.count, &count); });
      !ready)
    return nlohmann::json{{"error", ready.error().message}}.dump();
  std::vector<std::future<nlohmann::json>> running;
  running.reserve(static_cast<std::size_t>(count));
  for (int number = 0; number < count; ++number)
    running.push_back(
        std::async(std::launch::async, [&, number] { return GpuComputation(library).Run(number, length); }));
  nlohmann::json gpus = nlohmann::json::array();
  for (std::future<nlohmann::json>& gpu : running) gpus.push_back(gpu.get());
  return nlohmann::json{{"gpus", gpus}}.dump();
}

}  // namespace walkdown::inline check
