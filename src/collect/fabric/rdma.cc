// Each RDMA port's state, counters and GIDs, from /sys/class/infiniband. A file holds one number, or
// "N/A (no PMA)" where the device has no such counter.
#include <fmt/format.h>

#include "base/text.h"
#include "collect/fabric/link_families.h"
#include "collect/host_files.h"
#include "collect/registry.h"
#include "formats/fabric/ip_address.h"
#include "formats/fabric/rdma_name.h"

/// @collectors `rdma`
/// It reads each port's state, traffic and GIDs in each sample, and its rate, width, waits for credit and
/// error counters every 5 s. A counter that sticks at its maximum is left out. It is tested on copies of real
/// `/sys` trees.

namespace walkdown::inline collect {
namespace {

constexpr Family kOutOfBuffer{"walkdown_rdma_out_of_buffer_total",
                              "Packets dropped for lack of a receive request"};
constexpr Family kAdaptiveRetransmits{"walkdown_rdma_adaptive_retransmits_total",
                                      "RoCE's adaptive retransmissions"};
constexpr Family kCnpsSent{"walkdown_rdma_cnps_sent_total", "Congestion notifications sent"};
constexpr Family kMarkedPackets{"walkdown_rdma_ecn_marked_packets_total",
                                "Packets received with an ECN mark"};
constexpr Family kFailedRequests{"walkdown_rdma_failed_requests_total",
                                 "Work requests that ended in an error"};
constexpr Family kGid{"walkdown_rdma_gid_info", "One of the port's GIDs, as an address"};

// InfiniBand's narrow counters stick at their maximum, after which they would pass for a quiet link.
constexpr double kFull8 = 255;
constexpr double kFull16 = 65535;
constexpr double kFull32 = 4294967295;
constexpr double kActive = 4;
// Each read is a command to the firmware, and the kernel keeps an answer for only 10 ms.
constexpr Duration kErrorPeriod = 5s;

struct CounterFile {
  std::string_view file;
  const Family* family;
  double scale = 1;
  std::optional<double> full;
  bool is_traffic = false;
};

std::vector<CounterFile> CounterFiles() {
  using enum Signal;
  // Traffic is counted in words. After mlx5's names come ionic's.
  return {{"counters/port_xmit_data", FamilyOf(kTxBytes), 4, {}, true},
          {"counters/port_rcv_data", &kLinkReceivedBytes, 4, {}, true},
          {"counters/link_downed", FamilyOf(kLinkDowns), 1, kFull8},
          {"counters/port_rcv_errors", FamilyOf(kFrameErrors), 1, kFull16},
          {"counters/symbol_error", FamilyOf(kSymbolErrors), 1, kFull16},
          {"counters/port_xmit_wait", FamilyOf(kTransmitWait), 1, kFull32},
          {"hw_counters/packet_seq_err", FamilyOf(kSequenceErrors)},
          {"hw_counters/local_ack_timeout_err", FamilyOf(kAckTimeouts)},
          {"hw_counters/rp_cnp_handled", FamilyOf(kCnpsHandled)},
          {"hw_counters/np_cnp_sent", &kCnpsSent},
          {"hw_counters/np_ecn_marked_roce_packets", &kMarkedPackets},
          {"hw_counters/out_of_buffer", &kOutOfBuffer},
          {"hw_counters/out_of_sequence", FamilyOf(kOutOfSequence)},
          {"hw_counters/roce_adp_retrans", &kAdaptiveRetransmits},
          {"hw_counters/req_cqe_error", &kFailedRequests},
          {"hw_counters/req_rx_pkt_seq_err", FamilyOf(kSequenceErrors)},
          {"hw_counters/tx_rdma_ack_timeout", FamilyOf(kAckTimeouts)},
          {"hw_counters/rx_rdma_cnp_pkts", FamilyOf(kCnpsHandled)}};
}

class RdmaCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    if (discovery_.IsDue(machine().steady()) || ports_.empty()) Discover(out.facts.emplace());
    if (ports_.empty()) return Absent("there is no RDMA device");
    const bool errors_due = errors_.IsDue(machine().steady());
    for (Port& port : ports_) {
      const Result<double> state = fs().PollNumber(port.state);
      if (!state) {
        discovery_.Hasten();
        out.Gap(state.error());
        continue;
      }
      out.Add(Signal::kLinkUp, port.labels, *state == kActive ? 1 : 0);
      // A port that is down shows a rate that means nothing, and may come back with another.
      if (*state == kActive) {
        AddRate(port, errors_due || !port.gigabits, out);
      } else {
        port.gigabits.reset();
      }
      for (const LabelSet& gid : port.gids) out.Add(kGid, gid, 1);
      for (Counter& counter : port.counters) {
        const bool due = errors_due || counter.is_traffic;
        if (due) counter.value = Read(counter, out);
        if (counter.value) out.measurements.push_back({counter.family, port.labels, *counter.value, due});
      }
    }
    return {};
  }

 private:
  struct Counter : CounterFile {
    std::string path;
    std::optional<double> value;
  };

  struct Port {
    LabelSet labels;
    std::string state;
    std::string rate;
    std::optional<double> gigabits;
    std::optional<double> lanes;
    std::vector<LabelSet> gids;
    std::vector<Counter> counters;
  };

  // "400 Gb/sec (4X NDR)"
  void AddRate(Port& port, bool due, CollectorOutput& out) {
    if (due) {
      const std::string_view text = fs().Poll(port.rate).value_or("");
      port.gigabits = ParseQuantity(Trim(text));
      port.lanes = ParseDouble(Before(After(text, "("), "X"));
    }
    out.Add(Signal::kLinkRate, port.labels, port.gigabits, 1, due);
    out.Add(Signal::kLinkWidth, port.labels, port.lanes, 1, due);
  }

  std::optional<double> Read(const Counter& counter, CollectorOutput& out) {
    const Result<std::string_view> text = fs().Poll(counter.path);
    if (!text && text.error().kind == ErrorKind::kDenied) out.Gap(text.error());
    const std::optional<double> count = text ? ParseDouble(Trim(*text)) : std::nullopt;
    return count && count != counter.full ? std::optional(*count * counter.scale) : std::nullopt;
  }

  void Discover(NodeFacts& facts) {
    ports_.clear();
    errors_.Hasten();
    for (const RdmaPort& found : ListRdmaPorts(config().root)) {
      const PartRef nic{.kind = RefKind::kNic,
                        .name = RdmaPortName(found.device, found.port),
                        .netdev = found.netdev,
                        .pci = ParsePciAddress(found.pci)};
      const std::string folder = fmt::format("sys/class/infiniband/{}/ports/{}/", found.device, found.port);
      Port port{LabelSet(nic).With("counted_by", "rdma"), folder + "state", folder + "rate",
                ParseQuantity(found.rate)};
      facts.nics.push_back(nic);
      if (!found.firmware.empty())
        facts.attributes.push_back({nic, Trait::kProperty, found.firmware, "NIC firmware"});
      if (port.gigabits)
        facts.attributes.push_back({nic, Trait::kProperty, fmt::format("{}G", *port.gigabits), "link speed"});
      for (const std::string& gid : found.gids) {
        const std::optional<std::string> address = CanonicalAddress(gid);
        if (!address) continue;
        facts.attributes.push_back({nic, Trait::kIpAddress, *address});
        port.gids.push_back(LabelSet(nic).With("gid", *address));
      }
      for (const CounterFile& file : CounterFiles()) {
        const std::string path = folder + std::string(file.file);
        if (fs().Exists(path)) port.counters.push_back({file, path});
      }
      ports_.push_back(std::move(port));
    }
  }

  Every discovery_{60s};
  Every errors_{kErrorPeriod};
  std::vector<Port> ports_;
};

}  // namespace

constexpr CollectorInfo kRdmaCollector{.name = "rdma", .make = MakeCollector<RdmaCollector>};

}  // namespace walkdown::inline collect
