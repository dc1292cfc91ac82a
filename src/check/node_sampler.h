#pragma once

#include <set>

#include "check/options.h"
#include "check/results.h"
#include "collect/sampler.h"

namespace walkdown::inline check {

enum class GpuVendor : std::uint8_t { kNone, kNvidia, kAmd, kOther };

// Reads the GPUs, the RDMA ports and the clock through the agent's collectors.
class NodeSampler {
 public:
  NodeSampler(const CheckOptions& options, Results& results);

  // Returns when every GPU has answered, or at the deadline.
  void Start();
  void Sample();
  // Adds the parts, and how the test of the clock went.
  void Finish();

  const NodeFacts& node() const { return *sampler_.node(); }
  GpuVendor vendor() const { return vendor_; }
  // Of the GPUs' driver.
  bool hung() const { return hung_; }
  // In the last sample.
  bool busy() const { return busy_; }

 private:
  bool AllAnswered();

  const CheckOptions& options_;
  Results& results_;
  Sampler sampler_;
  GpuVendor vendor_ = GpuVendor::kNone;
  std::set<std::optional<int>> lost_;
  bool hung_ = false;
  bool busy_ = false;
};

}  // namespace walkdown::inline check
