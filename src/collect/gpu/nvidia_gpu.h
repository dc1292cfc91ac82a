#pragma once

#include <map>
#include <utility>

#include "collect/gpu/gpu_lanes.h"
#include "collect/gpu/nvidia_activity.h"
#include "collect/gpu/nvlinks.h"

namespace walkdown::inline collect {

inline constexpr Family kGpuProcessMemory{"walkdown_gpu_process_memory_bytes",
                                          "What one process holds on the GPU"};

class NvidiaGpu : public GpuReader {
 public:
  NvidiaGpu(const nvml::Library& library, unsigned index, std::string driver, Duration interval)
      : library_(library),
        index_(index),
        driver_(std::move(driver)),
        slow_(std::min<Duration>(5 * interval, 5s) - interval / 2) {}

  bool Read(Duration steady, CollectorOutput& out) override;
  void Close() override {
    if (events_ != nullptr) library_.free_events(std::exchange(events_, nullptr));
  }

 private:
  void Identify(NvmlDevice& device);
  void SubscribeToXids(NvmlDevice& device);
  void ReadLoad(NvmlDevice& device, CollectorOutput& out) const;
  void ReadState(NvmlDevice& device, CollectorOutput& out) const;
  void ReadErrors(NvmlDevice& device, CollectorOutput& out) const;
  void ReadFabric(NvmlDevice& device, CollectorOutput& out);
  void ReadInstances(NvmlDevice& device, CollectorOutput& out);
  void ReadProcesses(NvmlDevice& device, CollectorOutput& out);
  void ReadXids(CollectorOutput& out);

  nvml::Library library_;
  unsigned index_;
  std::string driver_;
  // Each call is a trip to the driver, so what changes slowly is asked at every fifth pass.
  Every slow_;
  CollectorOutput slow_output_;
  nvml::Handle handle_ = nullptr;
  nvml::Handle events_ = nullptr;
  LabelSet labels_;
  LabelSet info_;
  NodeFacts facts_;
  std::optional<double> full_width_;
  Nvlinks links_;
  NvidiaActivity activity_;
  std::map<int, double> xids_;  // How many of each code.
  int last_xid_ = 0;
};

}  // namespace walkdown::inline collect
