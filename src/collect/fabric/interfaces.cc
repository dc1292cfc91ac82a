// What the kernel counts on each interface, which leaves out RDMA. In /proc/net/dev, eight numbers of what
// was received come before those of what was sent:
//
//       eth0: 1839201 2210 0 0 0 0 0 0 993021 1893 0 0 0 0 0 0
#include <linux/if_addr.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <map>

#include "base/text.h"
#include "collect/fabric/link_families.h"
#include "collect/registry.h"
#include "formats/fabric/ip_address.h"

/// @collectors `interfaces`
/// It reads each interface's carrier, carrier drops, MTU, addresses and traffic without RDMA. A switch's own
/// addresses tie its sFlow to its name. It is tested on the kernel, against node_exporter.

namespace walkdown::inline collect {
namespace {

constexpr Family kReceiveErrors{"walkdown_link_receive_errors_total", "Packets received with any error"};
constexpr Family kSendDrops{"walkdown_link_driver_drops_total", "Packets that the driver did not send"};

class InterfaceCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    const bool discovered = discovery_.IsDue(machine().steady()) || node.nics != nics_;
    if (discovered) Discover(node, out.facts.emplace());
    if (interfaces_.empty()) return Absent("no interface has hardware behind it, or matches `interfaces`");
    for (const auto& [name, interface] : interfaces_) {
      // A port that is switched off has no carrier to read, and is no fault.
      const Result<double> carrier = fs().PollNumber(interface.carrier);
      if (carrier) out.Add(Signal::kLinkUp, interface.labels, *carrier);
      out.Add(Signal::kLinkDowns, interface.labels, out.Checked(fs().PollNumber(interface.downs)));
      out.Add(Signal::kMtu, interface.labels, interface.mtu);
      if (interface.megabits > 0)
        out.Add(Signal::kLinkRate, interface.labels, interface.megabits, 1e-3, discovered);
    }
    TRY_ASSIGN(const std::string_view table, fs().Poll("proc/net/dev"));
    for (const std::string_view row : Split(table, '\n')) {
      const auto interface = interfaces_.find(Trim(Before(row, ":")));
      if (interface != interfaces_.end()) AddCounts(interface->second.labels, Words(After(row, ":")), out);
    }
    return {};
  }

 private:
  struct Interface {
    LabelSet labels;
    std::string carrier;
    std::string downs;
    std::optional<double> mtu;
    std::optional<double> megabits;
  };

  static void AddCounts(const LabelSet& labels, const std::vector<std::string_view>& cells,
                        CollectorOutput& out) {
    if (cells.size() < 12) return;
    out.Add(kLinkReceivedBytes, labels, ParseDouble(cells[0]));
    // A host counts packets before its NIC cuts them up, so only a switch's can be held against each other.
    const bool is_port = labels.part().kind == RefKind::kPort;
    out.Add(Signal::kRxPackets, labels, ParseDouble(cells[1]), 1, is_port);
    out.Add(kReceiveErrors, labels, ParseDouble(cells[2]));
    out.Add(kLinkIngressDiscards, labels, ParseDouble(cells[3]));
    out.Add(Signal::kTxBytes, labels, ParseDouble(cells[8]), 1, labels.part().name.empty());
    out.Add(Signal::kTxPackets, labels, ParseDouble(cells[9]), 1, is_port);
    out.Add(kSendDrops, labels, ParseDouble(cells[11]));
  }

  bool IsWanted(const std::string& name) {
    if (config().interfaces.empty())
      return fs().Exists("sys/class/net/" + name + "/device") ||
             (machine().is_switch() && (name.starts_with("swp") || name.starts_with("Ethernet")));
    return MatchesAny(config().interfaces, name);
  }

  void Discover(const NodeFacts& node, NodeFacts& facts) {
    nics_ = node.nics;
    interfaces_.clear();
    std::map<int, PartRef> by_index;
    for (const std::string& name : fs().Names("sys/class/net")) {
      if (!IsWanted(name)) continue;
      const std::string folder = "sys/class/net/" + name + "/";
      PartRef ref = machine().Interface(name);
      const std::optional<int> index = ParseInt(fs().Text(folder + "ifindex"));
      // sFlow knows a switch's port by its number. A switch's ports share one PCI address.
      if (machine().is_switch()) ref.index = index;
      if (!machine().is_switch()) ref.pci = ParsePciAddress(FileName(fs().LinkTarget(folder + "device")));
      facts.nics.push_back(ref);
      if (index) by_index[*index] = ref;
      interfaces_[name] = {LabelsOfInterface(node, ref).With("counted_by", "kernel"), folder + "carrier",
                           folder + "carrier_down_count", ParseDouble(fs().Text(folder + "mtu")),
                           ParseDouble(fs().Text(folder + "speed"))};
    }
    AddAddresses(by_index, facts);
  }

  // Flows and errors name a peer by its address. Without netlink there are none.
  void AddAddresses(const std::map<int, PartRef>& by_index, NodeFacts& facts) const {
    const auto keep = [&](std::string_view message) {
      const auto header = StructIn<ifaddrmsg>(message);
      const auto interface = by_index.find(static_cast<int>(header.ifa_index));
      std::string_view address = AttributeIn(message, sizeof header, IFA_LOCAL);
      if (address.empty()) address = AttributeIn(message, sizeof header, IFA_ADDRESS);
      if (header.ifa_scope != RT_SCOPE_UNIVERSE) return;
      if (machine().is_switch()) facts.addresses.push_back(AddressFromBytes(address));
      if (interface != by_index.end())
        facts.attributes.push_back({interface->second, Trait::kIpAddress, AddressFromBytes(address)});
    };
    std::ignore = machine().netlink({NETLINK_ROUTE, RTM_GETADDR, true, BytesOf(ifaddrmsg{})}, keep);
  }

  Every discovery_{15s};
  std::vector<PartRef> nics_;
  std::map<std::string, Interface, std::less<>> interfaces_;
};

}  // namespace

constexpr CollectorInfo kInterfaceCollector{.name = "interfaces", .make = MakeCollector<InterfaceCollector>};

}  // namespace walkdown::inline collect
