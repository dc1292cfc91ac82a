// The part of SampleIntake that holds like devices against each other. Each of several servers compares those
// whose samples it gets.
#include <absl/container/flat_hash_map.h>

#include "live/intake/sample_intake.h"
#include "live/schedule/scope.h"

namespace walkdown::inline live {
namespace {

struct LikeDevices {
  std::vector<Device*> devices;
  std::optional<Time> job_start;  // Empty for the switches.
};

// Only those that are too many for a diagnosis to read.
std::vector<LikeDevices> CrowdsIn(FleetIndex& fleet, Time now) {
  std::vector<LikeDevices> crowds(1);
  for (const Device* const device : fleet.devices.Roots()) {
    if (fleet.IsSwitch(*device)) crowds.front().devices.push_back(fleet.devices.Find(device->key));
  }
  if (crowds.front().devices.size() <= kFewSwitchesRead) crowds.clear();
  for (const auto& [id, run] : fleet.attempts.all()) {
    if (!run->RunsAt(now) || !IsLarge(*run)) continue;
    LikeDevices& crowd = crowds.emplace_back(LikeDevices{.job_start = run->start});
    for (const std::string& key : run->HostsToRead()) crowd.devices.push_back(fleet.devices.Find(key));
    std::erase(crowd.devices, nullptr);
  }
  return crowds;
}

}  // namespace

std::vector<DeviceSummary> SampleIntake::Summarise(const std::vector<Device*>& devices) {
  absl::flat_hash_map<const Device*, std::size_t> positions;
  for (std::size_t i = 0; i < devices.size(); ++i) positions.emplace(devices[i], i);
  std::vector<DeviceSummary> summaries(devices.size());
  for (std::size_t id = 0; id < watches_.size(); ++id) {
    const Watch& watch = watches_[id];
    if (watch.device == nullptr || !watch.signal) continue;
    const Device& host = DeviceIndex::Root(*watch.device);
    const std::optional<SeriesLevel> level = watch.detector.Level(*watch.signal);
    if (!level || !host.HeardAt(Sample{watch.newest}.time(), host.newest)) continue;
    if (const auto position = positions.find(&host); position != positions.end())
      summaries[position->second].Add(*watch.signal, *level);
  }
  return summaries;
}

void SampleIntake::CompareHosts(Time now) {
  const std::scoped_lock lock(mutex_);
  const auto fleet = fleet_.Edit();
  const std::vector<LikeDevices> crowds = CrowdsIn(*fleet, now);
  if (crowds.empty()) return;
  std::vector<Device*> all;
  for (const LikeDevices& crowd : crowds) all.insert(all.end(), crowd.devices.begin(), crowd.devices.end());
  std::vector<DeviceSummary> summaries = Summarise(all);
  auto next = std::make_move_iterator(summaries.begin());
  for (const LikeDevices& crowd : crowds) {
    const std::vector<DeviceSummary> own(next, next + std::ssize(crowd.devices));
    next += std::ssize(own);
    const std::vector<Oddness> oddness = CompareDevices(own);
    for (std::size_t i = 0; i < own.size(); ++i) {
      Device& device = *crowd.devices[i];
      if (own[i].signals().empty()) continue;
      device.oddness = oddness[i].score;
      device.compared = now;
      if (!oddness[i].stands_out || !crowd.job_start || device.stood_out >= *crowd.job_start) continue;
      device.stood_out = std::max(now, *crowd.job_start);
      fleet->Raise({.device = device.key, .alarm = Alarm::kTrend});
    }
  }
}

}  // namespace walkdown::inline live
