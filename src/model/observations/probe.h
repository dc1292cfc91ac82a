#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace walkdown::inline model {

enum class ProbeStatus : std::uint8_t { kOk, kAbsent, kFailed, kHung };

inline std::string_view ToString(ProbeStatus status) {
  constexpr auto kNames = std::to_array<std::string_view>({"ok", "absent", "failed", "hung"});
  return kNames.at(static_cast<std::size_t>(status));
}

// How one command, or one read of /sys or /proc, went.
struct Probe {
  std::string command;
  ProbeStatus status = ProbeStatus::kOk;
  std::string detail;  // Follows the command in a sentence.
  bool vital = false;  // It is so quick on a healthy host that a hang is a fault.
};

}  // namespace walkdown::inline model
