#pragma once

#include <array>
#include <vector>

#include "collect/collector.h"
#include "collect/gpu/nvml_device.h"

namespace walkdown::inline collect {

// The NVLinks of one GPU, read in one call.
class Nvlinks {
 public:
  void Read(NvmlDevice& device, const LabelSet& gpu, Duration steady, CollectorOutput& out);

  enum Quantity : std::uint8_t {
    kSent,
    kReceived,
    kReplays,
    kRecoveries,
    kCrcErrors,
    kSpeed,
    kState,
    kQuantities
  };

 private:
  using Values = std::array<std::optional<double>, kQuantities>;

  struct Link {
    LabelSet labels;
    std::optional<LabelSet> far_end;
    Values last;
  };

  void Discover(NvmlDevice& device, const LabelSet& gpu);
  std::vector<Values> Ask(NvmlDevice& device);

  std::vector<Link> links_;
  std::vector<nvml::Field> fields_;  // Without those that turned out not to be supported.
  std::optional<double> common_speed_;
  Duration last_read_{};
  Every discovery_{1min};
};

}  // namespace walkdown::inline collect
