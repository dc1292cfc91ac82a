#include "live/fleet/fleet.h"

#include <algorithm>

namespace walkdown::inline live {

void FleetIndex::Raise(const Flag& flag) {
  if (Device* const device =
          flag.alarm > Alarm::kFaint && !flag.device.empty() ? devices.Find(flag.device) : nullptr)
    device->detail_until = std::max(device->detail_until, device->newest + kDetailWanted);
  flags_.Raise(flag);
}

bool FleetIndex::IsSwitch(const Device& device) const {
  return device.networked && device.gpus.empty() && device.newest_gpu == Time() && !device.expected &&
         attempts.JobsOn(device, Time()).empty();
}

bool FleetIndex::RunsJob(const Device& host, std::optional<Time> at) const {
  const Time time = at.value_or(host.newest);
  return std::ranges::any_of(attempts.JobsOn(host, time), [&](const auto& run) {
    return run->RunsAt(time) && (!at || run->start <= time);
  });
}

}  // namespace walkdown::inline live
