// lspci compares a link with what the device can do, and not with what its slot offers. So a narrow link is a
// fault only where the slot is known to be wider: on a baseboard, or beside cards of the same kind.
#include "formats/host/pci_listing.h"

#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "model/catalogue/hardware_norms.h"

namespace walkdown::inline formats {
namespace {

using PciRole = ListedPciDevice::Role;

// Management ports and disks have four lanes at most, and boards often wire fewer.
constexpr double kFewestLanesOfAdapter = 8;
// Two cards at full width beside a narrow one are a common layout of a workstation's slots.
constexpr int kFullWidthCardsToCompare = 3;
// A server gives a card half its lanes by design, and never a quarter.
constexpr double kShareThatNoSlotExplains = 0.25;

// A virtual function has no link, and a card's other functions share that of its first.
bool HasOwnPcieLink(const ListedPciDevice& device) {
  return device.trained.width > 0 && !device.name.contains("Virtual Function");
}

bool IsNarrowPcieLink(const ListedPciDevice& device) {
  if (device.capable.width)
    return device.capable.width >= kFewestLanesOfAdapter && device.trained.width < device.capable.width;
  const bool is_adapter = device.role != PciRole::kNic || ContainsAny(device.name, {"Mellanox", "ConnectX"});
  return device.marked_narrow && is_adapter;
}

// An idle GPU slows its link down to save power. A NIC never does.
bool IsSlowPcieLink(const ListedPciDevice& device) {
  return device.role == PciRole::kNic && device.capable.width >= kFewestLanesOfAdapter &&
         device.trained.speed &&
         *device.trained.speed <= kShareThatNoSlotExplains * device.capable.speed.value_or(0);
}

struct PcieCardTally {
  int full = 0;
  int narrow = 0;
};

Weight WeighPcieLink(const ListedPciDevice& device, PcieCardTally alike, bool whole_bus) {
  const Weight unexplained = whole_bus ? Weight::kWarning : Weight::kSymptom;
  if (device.role == PciRole::kUnknown || !IsNarrowPcieLink(device)) return unexplained;
  // A hypervisor may make up the link of every device that it passes on.
  if (alike.narrow > 1 && alike.full == 0) return unexplained;
  if (device.role == PciRole::kGpu && IsBaseboardGpu(device.name)) return Weight::kProof;
  if (alike.full >= kFullWidthCardsToCompare && alike.full > alike.narrow)
    return device.drives_display ? Weight::kMinor : Weight::kProof;
  const bool far_too_narrow =
      device.trained.width <= kShareThatNoSlotExplains * device.capable.width.value_or(0);
  return far_too_narrow && !device.drives_display ? Weight::kMinor : unexplained;
}

std::string TellPcieLink(const ListedPciDevice& device) {
  const std::string_view whose = device.role == PciRole::kUnknown ? "a device with a" : "a";
  if (!IsNarrowPcieLink(device))
    return fmt::format("has {} PCIe link at {} of its {} GT/s", whose, device.trained.speed.value_or(0),
                       device.capable.speed.value_or(0));
  return fmt::format("has {} PCIe link of width x{}{}", whose, device.trained.width.value_or(0),
                     device.capable.width ? fmt::format(" where it can do x{}", *device.capable.width) : "");
}

}  // namespace

void AddNarrowPcieLinks(std::span<const ListedPciDevice> devices, bool whole_bus, Sink& sink) {
  // By the address of the card's first function. A later reading replaces an earlier one.
  std::map<PciAddress, const ListedPciDevice*> cards;
  std::vector<const ListedPciDevice*> links;
  for (const ListedPciDevice& device : devices) {
    if (!HasOwnPcieLink(device) || device.role == PciRole::kOther) continue;
    if (device.pci) {
      PciAddress card = *device.pci;
      card.function = 0;
      const ListedPciDevice*& known = cards[card];
      if (known == nullptr || known->pci >= device.pci) known = &device;
    } else if (links.empty() && IsNarrowPcieLink(device)) {
      links.push_back(&device);
    }
  }
  std::map<std::string, PcieCardTally> tallies;
  for (const auto& [address, card] : cards) {
    PcieCardTally& tally = tallies[card->name + card->subsystem];
    ++(IsNarrowPcieLink(*card) ? tally.narrow : tally.full);
    links.push_back(card);
  }
  for (const ListedPciDevice* const device : links) {
    if (!IsNarrowPcieLink(*device) && !IsSlowPcieLink(*device)) continue;
    const PcieCardTally alike = tallies[device->name + device->subsystem];
    // Cards that are all narrow were built in that way.
    if (whole_bus && alike.narrow > 1 && alike.full == 0) continue;
    PartRef part;
    if (device->role != PciRole::kUnknown)
      part = {.kind = device->role == PciRole::kGpu ? RefKind::kGpu : RefKind::kNic, .pci = device->pci};
    sink.Condition(sink.Ref(part, device->status_line), "pcie.degraded"_cause,
                   WeighPcieLink(*device, alike, whole_bus), device->status, device->status_line,
                   TellPcieLink(*device));
  }
}

}  // namespace walkdown::inline formats
