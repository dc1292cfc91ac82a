#pragma once

#include <future>
#include <vector>

#include "check/host_state.h"
#include "check/node_sampler.h"

namespace walkdown::inline check {

// What the vendors' programs say of the GPUs, which is more than their libraries give the agent.
class GpuQueries {
 public:
  // Starts them side by side.
  void Start(const CheckOptions& options);
  // Keeps their output, and notes how the test of the GPUs went.
  void Finish(const NodeSampler& sampler, GpusOnBus on_bus, Results& results);

  // The most that the library or any program showed. These three hold after Finish.
  std::size_t gpus() const { return gpus_; }
  GpuVendor vendor() const { return vendor_; }
  bool busy() const { return busy_; }

 private:
  void Take(const CommandResult& ran, GpusOnBus on_bus, Results& results);

  std::vector<std::future<CommandResult>> running_;
  std::size_t gpus_ = 0;
  GpuVendor vendor_ = GpuVendor::kNone;
  bool busy_ = false;
};

}  // namespace walkdown::inline check
