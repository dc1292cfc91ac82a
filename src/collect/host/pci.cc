// Where each GPU and NIC sits on PCIe, from the target of its link in /sys:
//
//     ../../../devices/pci0000:15/0000:15:01.0/0000:16:00.0/0000:17:02.0/0000:19:00.0
#include "base/text.h"
#include "collect/registry.h"

/// @collectors `pci`
/// Every 10 s it reads where GPUs and NICs sit, and each NIC's width. It is tested on a made-up root.

namespace walkdown::inline collect {
namespace {

class PciCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    if (!fs().Exists("sys/bus/pci/devices")) return Absent("there is no PCI bus");
    out.facts.emplace();
    for (const LocalGpu& gpu : node.gpus) Place(gpu.ref, *out.facts);
    for (const PartRef& nic : node.nics) {
      if (!nic.pci) continue;
      Place(nic, *out.facts);
      // A virtual function has no link of its own, and reads zero.
      const std::optional<double> width = out.Checked(fs().PollNumber(Folder(nic) + "/current_link_width"));
      if (width > 0) out.Add(Signal::kPcieWidth, LabelSet(nic), width);
    }
    return {};
  }

 private:
  static std::string Folder(const PartRef& part) {
    return "sys/bus/pci/devices/" + ToString(part.pci.value_or(PciAddress()));
  }

  void Place(const PartRef& part, NodeFacts& facts) {
    const std::string target = part.pci ? fs().LinkTarget(Folder(part)) : "";
    if (target.empty()) return;
    PciPlace place{.address = *part.pci,
                   .numa_node = ParseInt(fs().Text(Folder(part) + "/numa_node")).value_or(-1)};
    for (const std::string_view name : Split(After(target, "devices/"), '/'))
      place.bridges.emplace_back(name);
    if (!place.bridges.empty()) place.bridges.pop_back();
    facts.places.push_back(std::move(place));
  }
};

}  // namespace

constexpr CollectorInfo kPciCollector{.name = "pci", .make = MakeCollector<PciCollector>, .period = 10s};

}  // namespace walkdown::inline collect
