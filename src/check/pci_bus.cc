// GPUs and adapters in /sys/bus/pci, which shows all of them even to a job or a container.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/host_fs.h"
#include "base/text.h"
#include "check/host_state.h"
#include "formats/host/pci_listing.h"

namespace walkdown::inline check {
namespace {

constexpr std::string_view kNvidiaVendor = "0x10de";

ListedPciDevice::Role RoleOnBus(HostFs& fs, const std::string& folder) {
  using enum ListedPciDevice::Role;
  const std::string kind = fs.Text(folder + "/class").substr(0, 6);
  if (!kind.starts_with("0x02") && !kind.starts_with("0x03") && kind != "0x1200") return kOther;
  const std::string vendor = fs.Text(folder + "/vendor");
  const std::string driver(FileName(fs.LinkTarget(folder + "/driver")));
  // Those are a virtual machine's, or only show a console.
  if (fs.Exists(folder + "/physfn") || driver == "vfio-pci" || driver == "nouveau") return kOther;
  if (kind.starts_with("0x02")) return fs.Exists(folder + "/infiniband") ? kNic : kOther;
  const bool is_accelerator =
      vendor == kNvidiaVendor || vendor == "0x1da3" || (vendor == "0x1002" && kind != "0x0300");
  return is_accelerator ? kGpu : kOther;
}

std::string ModelAt(const NodeFacts& node, const std::optional<PciAddress>& pci) {
  const auto model = std::ranges::find_if(node.attributes, [&](const LocalAttribute& one) {
    return one.trait == Trait::kModel && one.part.pci == pci;
  });
  return model == node.attributes.end() ? "" : model->value;
}

// The extended capabilities are a list from byte 256 of the configuration space, which only root is shown.
std::optional<bool> RedirectsPeerTraffic(std::string_view space) {
  constexpr std::size_t kFirstExtended = 0x100;
  constexpr unsigned kAcs = 0x000d;
  constexpr unsigned kValidatesOrRedirects = 0b1101;
  if (space.size() <= kFirstExtended) return std::nullopt;
  const auto word = [&](std::size_t at) {
    return static_cast<unsigned char>(space[at]) + 256U * static_cast<unsigned char>(space[at + 1]);
  };
  std::set<std::size_t> seen;
  for (std::size_t at = kFirstExtended;
       at >= kFirstExtended && at + 8 <= space.size() && seen.insert(at).second; at = word(at + 2) >> 4U) {
    if (word(at) == kAcs) return (word(at + 6) & kValidatesOrRedirects) != 0;
  }
  return false;
}

void CheckAcs(HostFs& fs, const std::set<std::string>& bridges, Results& results) {
  std::vector<std::string> redirecting;
  for (const std::string& bridge : bridges) {
    const std::optional<bool> on =
        RedirectsPeerTraffic(fs.Read("sys/bus/pci/devices/" + bridge + "/config").value_or(""));
    if (!on) {
      results.Note(NodeTest::kAcs, TestStatus::kUnavailable, "only root can read a PCIe bridge's settings");
      return;
    }
    if (*on) redirecting.push_back(bridge);
  }
  results.Note(NodeTest::kAcs, bridges.empty() ? TestStatus::kNothingToTest : TestStatus::kRan,
               bridges.empty() ? "no GPU is behind a PCIe switch" : "");
  results.sink().Property(results.host(), kAcsBridges, std::to_string(redirecting.size()), 0);
  // A host of virtual machines needs it, so only a spec or its peers make it a fault.
  if (!redirecting.empty())
    results.sink().Condition(
        results.host(), "config.pcie"_cause, Weight::kWarning, "ACS is on in " + Join(redirecting, ", "), 0,
        fmt::format("has ACS switched on in {} above its GPUs", Count(redirecting.size(), "PCIe bridge")));
}

// The first is the root port, through which peers' traffic goes either way.
void AddSwitchPortsAbove(std::string_view path, std::set<std::string>& bridges) {
  std::vector<std::string_view> above = Split(path, '/');
  above.pop_back();
  std::erase_if(above, [](std::string_view name) { return !name.contains('.') || !ParsePciAddress(name); });
  for (std::size_t i = 1; i < above.size(); ++i) bridges.emplace(above[i]);
}

}  // namespace

GpusOnBus CheckPciBus(const CheckOptions& options, const NodeFacts& node, Results& results) {
  HostFs fs(options.root);
  const std::vector<std::string> names = fs.Names("sys/bus/pci/devices");
  GpusOnBus gpus{.lacks_nvidia = !names.empty()};
  std::vector<ListedPciDevice> devices;
  std::set<std::string> bridges;
  for (const std::string& name : names) {
    const std::string folder = "sys/bus/pci/devices/" + name;
    ListedPciDevice device{.role = RoleOnBus(fs, folder), .pci = ParsePciAddress(name)};
    if (device.role == ListedPciDevice::Role::kOther || !device.pci) continue;
    const auto link = [&](const char* state) {
      return PcieLinkReading{ParseQuantity(fs.Text(fmt::format("{}/{}_link_speed", folder, state))),
                             ParseQuantity(fs.Text(fmt::format("{}/{}_link_width", folder, state)))};
    };
    device.name = ModelAt(node, device.pci);
    device.subsystem = fs.Text(folder + "/device") + fs.Text(folder + "/subsystem_device");
    device.capable = link("max");
    device.trained = link("current");
    device.status = fmt::format("{}: current_link_width {}", name, device.trained.width.value_or(0));
    // The kernel gives this for a width that it cannot read.
    constexpr double kUnknownWidth = 255;
    if (device.capable.width != kUnknownWidth) devices.push_back(device);
    if (device.role != ListedPciDevice::Role::kGpu) continue;
    ++gpus.count;
    gpus.lacks_nvidia = gpus.lacks_nvidia && fs.Text(folder + "/vendor") != kNvidiaVendor;
    if (const std::string path = fs.LinkTarget(folder); !path.empty()) AddSwitchPortsAbove(path, bridges);
  }
  if (names.empty()) {
    for (const NodeTest test : {NodeTest::kPcie, NodeTest::kAcs})
      results.Note(test, TestStatus::kUnavailable, "/sys shows no PCI bus");
    return gpus;
  }
  results.sink().Property(results.host(), kGpusOnBus, std::to_string(gpus.count), 0);
  results.Note(NodeTest::kPcie, devices.empty() ? TestStatus::kNothingToTest : TestStatus::kRan,
               devices.empty() ? "the bus has no GPU or RDMA adapter" : "");
  AddNarrowPcieLinks(devices, true, results.sink());
  CheckAcs(fs, bridges, results);
  return gpus;
}

}  // namespace walkdown::inline check
