// The counters of NICs, from node_exporter, and of switch ports, under Cumulus's names.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "sim/exporters.h"
#include "sim/writers.h"

namespace walkdown::inline sim {
namespace {

double PauseMicroseconds(const SimIncident& incident, Slot slot, SimSeconds time) {
  const double pace = incident.Pace(time);
  return pace > 0
             ? incident.Effect(&FaultEffects::pause_microseconds_per_second, slot, time).value_or(10 * pace)
             : 0;
}

struct LinkState {
  std::vector<SimOutage> outages;

  bool Up(SimSeconds time) const {
    return std::ranges::none_of(outages,
                                [&](const auto& outage) { return outage.from <= time && time < outage.to; });
  }
  double Drops(SimSeconds time) const {
    return 2 + static_cast<double>(
                   std::ranges::count_if(outages, [&](const auto& outage) { return outage.from <= time; }));
  }
};

struct PortView {
  std::optional<Slot> slot;  // The NIC at its far end.
  LinkState link;
  std::array<int, 2> rings{};  // Sent through it at the start and at the end.
  int neighbours_flows = 0;
};

std::map<SwitchPort, PortView> ViewPorts(const SimIncident& incident) {
  const SimFleet& fleet = incident.fleet();
  std::map<SwitchPort, PortView> ports;
  for (int host = 0; host < fleet.hosts(); ++host) {
    for (const Slot slot : fleet.Slots(host))
      ports[incident.CabledPort(slot)] = {.slot = slot, .link = {incident.Outages(slot)}};
  }
  const Fault* const reboot = incident.FaultWith(&FaultEffects::leaf_reboots);
  for (int leaf = 0; leaf < fleet.watched_leaves(); ++leaf) {
    const bool falls = reboot != nullptr && fleet.LeafOf(reboot->slot.host) == leaf;
    for (int index = 0; index < fleet.gpus(); ++index) {
      ports[fleet.Uplink(leaf, index)] = ports[fleet.SpineEnd(leaf, index)] = {
          .link = falls ? LinkState{incident.Outages(reboot->slot)} : LinkState{}};
    }
  }
  for (const Slot slot : incident.UsesRdma() ? fleet.JobSlots() : std::vector<Slot>()) {
    for (const SwitchPort port : incident.Route(slot, 0)) ++ports[port].rings[0];
    for (const SwitchPort port : incident.Route(slot, incident.length())) ++ports[port].rings[1];
  }
  // The neighbour reads its data from beyond the spines.
  for (const Slot slot :
       incident.IsNeighbour(fleet.job_hosts()) ? fleet.Slots(fleet.job_hosts()) : std::vector<Slot>()) {
    ++ports[fleet.SpineEnd(fleet.LeafOf(slot.host), slot.gpu)].neighbours_flows;
    ++ports[incident.CabledPort(slot)].neighbours_flows;
  }
  return ports;
}

}  // namespace

// The NIC's transmitter is the weak one, so the switch counts the errors.
double BadFramesPerSecond(const SimIncident& incident, Slot slot, SimSeconds time) {
  return incident.Pace(time) *
         (incident.Effect(&FaultEffects::bad_frames_per_second, slot, time).value_or(0) +
          (slot == incident.look_alikes().noisy_link ? 0.3 : 0));
}

double LinkGigabits(const SimIncident& incident, Slot slot, SimSeconds time) {
  return incident.Effect(&FaultEffects::link_gigabits, slot, time).value_or(400);
}

void ExportNic(const SimIncident& incident, Slot slot, const Target& node, Random& random, Scraper& scraper) {
  const SimFleet& fleet = incident.fleet();
  const bool used = slot.host < fleet.job_hosts() && incident.UsesRdma();
  const auto pace = [&](SimSeconds time) { return used ? incident.Pace(time) : 0; };
  const LinkState link{incident.Outages(slot)};
  const Target rdma = node.With({{"device", fleet.Nic(slot)}, {"port", "1"}});
  scraper.Gauge("node_infiniband_state_id", rdma, [&](SimSeconds time) { return link.Up(time) ? 4 : 1; });
  scraper.Gauge("node_infiniband_link_downed_total", rdma, [&](SimSeconds time) { return link.Drops(time); });
  scraper.Counter("node_infiniband_packet_sequence_errors_total", rdma, 2200, [&](SimSeconds time) {
    return 0.8 * BadFramesPerSecond(incident, slot, time) * random.Noise(0.5);
  });
  // Among many losses, some are the last packet of a message.
  scraper.Counter("node_infiniband_local_ack_timeout_errors_total", rdma, 12, [&](SimSeconds time) {
    return std::max(0.0, BadFramesPerSecond(incident, slot, time) - 2) / 40;
  });
  scraper.Gauge("node_infiniband_rate_bytes_per_second", rdma,
                [&](SimSeconds time) { return LinkGigabits(incident, slot, time) * 1e9 / 8; });
  scraper.Counter("node_infiniband_out_of_sequence_packets_received_total", rdma, 1900, [&](SimSeconds time) {
    return used ? 0.8 * BadFramesPerSecond(incident, fleet.Previous(slot), time) : 0;
  });
  // The fleet runs RoCE, whose NICs have this counter and never wait for credit.
  scraper.Counter("node_infiniband_port_transmit_wait_total", rdma, 0, [](SimSeconds) { return 0; });
  scraper.Counter("node_infiniband_rp_cnp_packets_handled_total", rdma, 3e7, [&](SimSeconds time) {
    const bool marked = used && std::ranges::any_of(incident.Route(slot, time), [&](SwitchPort port) {
                          return incident.Overloaded(port, time);
                        });
    return pace(time) * (marked ? 9000 : 20) * random.Noise(0.5);
  });

  const Target netdev = node.With({{"device", SimFleet::Netdev(slot)}});
  scraper.Counter("node_ethtool_received_crc_errors_phy", netdev,
                  slot == incident.look_alikes().old_counts ? 81000 : 0, [](SimSeconds) { return 0; });
  scraper.Counter("node_ethtool_transmitted_prio3_pause_duration", netdev, 5e6, [&](SimSeconds time) {
    return PauseMicroseconds(incident, slot, time) * random.Noise(0.2);
  });
  scraper.Counter("node_ethtool_received_prio3_pause_duration", netdev, 5e5, [&](SimSeconds time) {
    return used ? PauseMicroseconds(incident, fleet.Next(slot), time) * random.Noise(0.2) : 0;
  });
  scraper.Gauge("node_network_mtu_bytes", netdev, [&](SimSeconds time) {
    return incident.Effect(&FaultEffects::mtu_bytes, slot, time).value_or(9000);
  });
  scraper.Gauge("node_pcidevice_current_link_width",
                node.With({{"segment", "0000"},
                           {"bus", fmt::format("{:02x}", SimFleet::NicBus(slot))},
                           {"device", "00"},
                           {"function", "0"}}),
                [&](SimSeconds time) {
                  return incident.Effect(&FaultEffects::nic_pcie_width, slot, time).value_or(16);
                });
}

void ExportSwitches(const SimIncident& incident, Random& random, Scraper& scraper) {
  const SimFleet& fleet = incident.fleet();
  const Fault* const reboot = incident.FaultWith(&FaultEffects::leaf_reboots);
  for (const auto& entry : ViewPorts(incident)) {
    const SwitchPort port = entry.first;
    const PortView& view = entry.second;
    const bool reboots = reboot != nullptr && fleet.LeafOf(reboot->slot.host) == port.device;
    const Target target{
        .labels = {{"net_host_name", fleet.Switch(port.device)}, {"interface", SimFleet::PortName(port)}},
        .answers = [&](SimSeconds time) { return !reboots || view.link.Up(time); }};
    const auto errors = [&](SimSeconds time) {
      return view.slot ? BadFramesPerSecond(incident, *view.slot, time) * random.Noise(0.5) : 0;
    };
    const auto load = [&](SimSeconds time) {
      return view.neighbours_flows +
             incident.Pace(time) *
                 view.rings.at(incident.FaultWith(&FaultEffects::rings_share_uplink, time) == nullptr ? 0
                                                                                                      : 1);
    };
    scraper.Gauge("nvswitch_interface_oper_state", target,
                  [&](SimSeconds time) { return view.link.Up(time) ? 1 : 2; });
    scraper.Gauge("nvswitch_interface_carrier_down_changes_total", target,
                  [&](SimSeconds time) { return view.link.Drops(time); });
    scraper.Counter("nvswitch_interface_dot3_stats_fcs_errors", target, 0, errors);
    scraper.Counter("nvswitch_interface_phy_stats_phy_corrected_bits", target, 6e8,
                    [&](SimSeconds time) { return 100 + 3e5 * errors(time); });
    scraper.Counter("nvswitch_interface_if_out_octets", target, 3e14,
                    [&](SimSeconds time) { return kRingBytesPerSecond * load(time) * random.Noise(0.03); });
    scraper.Counter("nvswitch_interface_tc_tx_ecn_marked_tc", target.With({{"tc", "3"}}), 5e7,
                    [&](SimSeconds time) {
                      return load(time) * (incident.Overloaded(port, time) ? 2e5 : 40) * random.Noise(0.5);
                    });
    scraper.Counter(
        "nvswitch_interface_sp_rx_pause_duration", target.With({{"sp", "3"}}), 7e6,
        [&](SimSeconds time) { return view.slot ? PauseMicroseconds(incident, *view.slot, time) : 0; });
  }
}

}  // namespace walkdown::inline sim
