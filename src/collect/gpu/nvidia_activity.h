#pragma once

#include <array>
#include <optional>

#include "collect/gpu/nvml_device.h"

namespace walkdown::inline collect {

// How busy one GPU's SMs, tensor cores and graphics engine were since the last reading. NVML has this from
// Hopper on.
class NvidiaActivity {
 public:
  void Read(NvmlDevice& device, const LabelSet& gpu, Duration steady, CollectorOutput& out);

 private:
  // The earlier and the later. They are never freed, since a thread may be stuck in a call that uses them.
  std::array<nvml::Handle, 2> samples_{};
  std::optional<Duration> sampled_;
};

}  // namespace walkdown::inline collect
