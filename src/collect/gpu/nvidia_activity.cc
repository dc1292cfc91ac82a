#include "collect/gpu/nvidia_activity.h"

#include <cmath>
#include <utility>

namespace walkdown::inline collect {

void NvidiaActivity::Read(NvmlDevice& device, const LabelSet& gpu, Duration steady, CollectorOutput& out) {
  // The driver refreshes its counters every 100 ms.
  constexpr Duration kShortestSpan = 200ms;
  constexpr std::array kWanted{std::pair(nvml::kGpmSm, Signal::kSmActivity),
                               std::pair(nvml::kGpmTensor, Signal::kTensorActivity),
                               std::pair(nvml::kGpmGraphics, Signal::kEngineActivity)};
  if (sampled_ && steady - *sampled_ < kShortestSpan) return;
  const nvml::Library& api = device.api;
  for (nvml::Handle& sample : samples_) {
    if (sample == nullptr && api.new_sample(&sample) != nvml::kSuccess) return;
  }
  // Older GPUs, virtual ones and those that a profiler holds refuse in various ways, and none is a gap.
  if (device.lost() || api.take_sample(device.handle(), samples_[1]) != nvml::kSuccess) {
    sampled_.reset();
    return;
  }
  nvml::GpmQuery query{
      .version = nvml::kGpmVersion, .count = kWanted.size(), .earlier = samples_[0], .later = samples_[1]};
  std::swap(samples_[0], samples_[1]);
  if (!std::exchange(sampled_, steady)) return;
  for (std::size_t i = 0; i < kWanted.size(); ++i) query.metrics.at(i).id = kWanted.at(i).first;
  if (api.compare_samples(&query) != nvml::kSuccess) return;
  for (std::size_t i = 0; i < kWanted.size(); ++i) {
    const nvml::GpmMetric& metric = query.metrics.at(i);
    if (metric.status == nvml::kSuccess && std::isfinite(metric.value))
      out.Add(kWanted.at(i).second, gpu, metric.value / 100);
  }
}

}  // namespace walkdown::inline collect
