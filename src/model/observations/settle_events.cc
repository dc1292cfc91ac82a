#include "model/observations/settle_events.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace walkdown::inline model {

void SettleEvents(Observations& source) {
  // By device. Two outputs of dmesg in one transcript may both start with the same boot.
  std::map<std::string_view, std::uint32_t> rebooted_from;
  std::set<std::string_view> fabric_ready;
  for (auto& [event, subject, stamp, line] : std::views::reverse(source.events)) {
    const std::string_view device = source.ref(subject).device;
    if (const auto later = rebooted_from.find(device);
        later != rebooted_from.end() && line >= later->second) {
      event.before_reboot = true;
      // The boot time that the metrics give is the last boot's, so it cannot date this uptime.
      if (stamp.base == ClockBase::kSinceBoot) stamp = {};
    }
    if (event.kind == EventKind::kBoot) {
      std::uint32_t& from = rebooted_from.try_emplace(device, event.log_start).first->second;
      from = std::min(from, event.log_start);
    }
    if (event.kind == EventKind::kFabricReady) fabric_ready.insert(device);
    if (event.kind == EventKind::kFabricError && fabric_ready.contains(device))
      event.fault = FaultClass::kRoutine;
  }
}

}  // namespace walkdown::inline model
