#include "live/fleet/gpu_board.h"

#include "live/fleet/device_index.h"

namespace walkdown::inline live {

void GpuGauges::Note(Signal signal, double value, Time when) {
  if (signal == Signal::kGpuUtilisation) utilisation = value;
  if (signal == Signal::kGpuPower) watts = value;
  if (signal == Signal::kGpuTemperature) celsius = value;
  time = std::max(time, when);
}

bool GpuReading::IsFresh(Time now) const { return DeviceIndex::Root(*host).HeardAt(state.time, now); }

GpuReading& GpuBoard::Of(Device& host, const std::string& name, const PartRef& gpu) {
  const auto [entry, added] = readings_.try_emplace({host.key, name});
  GpuReading& reading = entry->second;
  if (added) all_.push_back(&reading);
  reading.host = &host;
  reading.state.uuid = gpu.name;
  if (gpu.index) reading.state.index = gpu.index;
  return reading;
}

void GpuBoard::Record(Time now) {
  constexpr std::size_t kKept = 300;
  FleetLoad load;
  double sum = 0;
  for (const GpuReading* const reading : all_) {
    if (!reading->state.utilisation || !reading->IsFresh(now)) continue;
    sum += *reading->state.utilisation;
    ++load.reporting;
    load.idle += reading->state.IsIdle() ? 1U : 0U;
  }
  if (load.reporting > 0) load.utilisation = sum / static_cast<double>(load.reporting);
  history_[now] = load;
  if (history_.size() > kKept) history_.erase(history_.begin());
}

}  // namespace walkdown::inline live
