#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "formats/parser.h"

namespace walkdown::inline formats {

// One port in the output of ibstat, ibstatus or ibv_devinfo. After grep, any of this may be missing.
struct ListedRdmaPort {
  enum class State : std::uint8_t { kUnknown, kDown, kInitializing, kActive };

  std::string name;
  std::string adapter_type;
  std::string link_layer;
  State state = State::kUnknown;
  std::string physical_state;
  std::optional<std::uint64_t> lid;
  std::optional<std::uint64_t> manager_lid;
  std::optional<double> rate;  // Gb/s.
  std::optional<double> lanes;
  std::uint32_t line = 0;  // Of its state.
  std::uint32_t rate_line = 0;
};

// Says which ports have dropped out of the fabric, have no subnet manager, or have trained far too low.
void AddRdmaPortStates(std::span<const ListedRdmaPort> ports, Sink& sink);

}  // namespace walkdown::inline formats
