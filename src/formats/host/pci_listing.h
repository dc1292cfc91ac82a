#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "formats/parser.h"

namespace walkdown::inline formats {

struct PcieLinkReading {
  std::optional<double> speed;  // GT/s.
  std::optional<double> width;
};

// One function in the output of lspci.
struct ListedPciDevice {
  enum class Role : std::uint8_t { kUnknown, kGpu, kNic, kOther };

  Role role = Role::kUnknown;  // Unknown when its heading was cut off.
  std::optional<PciAddress> pci;
  std::string name;
  std::string subsystem;
  bool drives_display = false;
  PcieLinkReading capable;
  PcieLinkReading trained;
  bool marked_narrow = false;  // Its width says "(downgraded)".
  std::string status;          // The words of LnkSta.
  std::uint32_t status_line = 0;
};

// Says which devices have a narrow link. In a listing of the `whole_bus`, nobody has picked one out as odd.
void AddNarrowPcieLinks(std::span<const ListedPciDevice> devices, bool whole_bus, Sink& sink);

}  // namespace walkdown::inline formats
