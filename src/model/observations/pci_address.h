#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace walkdown::inline model {

struct PciAddress {
  std::uint32_t domain = 0;
  std::uint8_t bus = 0;
  std::uint8_t device = 0;
  std::uint8_t function = 0;

  auto operator<=>(const PciAddress&) const = default;
};

// `0000000A:E1:00.0`, `0000:91:00` (an Xid: function 0) or `19:00.0` (lspci: domain 0).
std::optional<PciAddress> ParsePciAddress(std::string_view text);
// NCCL's bare hex: `901c0` is 0000:90:1c.0.
std::optional<PciAddress> ParseNcclBusId(std::string_view text);
std::string ToString(const PciAddress& address);

}  // namespace walkdown::inline model
