// The packets that a Linux switch's filter drops, from the NFLOG group to which its rules log them:
//
//     ip daddr 10.1.0.3 log group 7 drop
#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/netlink.h>

#include <map>

#include "collect/registry.h"
#include "formats/fabric/packet.h"

/// @collectors `filter_log`
/// On a switch, it counts as dropped by a filter the packets that rules such as `log group 7 drop` send to
/// `nflog_group`. It needs `CAP_NET_ADMIN`, and is tested on the kernel in [the lab](../lab.md).

namespace walkdown::inline collect {
namespace {

constexpr Family kFiltered{"walkdown_switch_filtered_packets_total",
                           "Packets that a filter logged as it dropped them"};
// sFlow's number for it.
constexpr std::uint32_t kFilterReason = 258;
constexpr std::uint32_t kHeaderBytes = 128;
constexpr std::uint32_t kHundredthsToFlush = 10;
constexpr std::size_t kMostFlows = 128;

NetlinkRequest Binding(std::uint16_t group) {
  return {NETLINK_NETFILTER, NFNL_SUBSYS_ULOG << 8U | NFULNL_MSG_CONFIG, false,
          BytesOf(nfgenmsg{AF_UNSPEC, NFNETLINK_V0, htons(group)}) +
              EncodeAttribute(NFULA_CFG_CMD, BytesOf(nfulnl_msg_config_cmd{NFULNL_CFG_CMD_BIND})) +
              EncodeAttribute(NFULA_CFG_MODE,
                              BytesOf(nfulnl_msg_config_mode{htonl(kHeaderBytes), NFULNL_COPY_PACKET})) +
              EncodeAttribute(NFULA_CFG_TIMEOUT, BytesOf(htonl(kHundredthsToFlush)))};
}

class FilterLogCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    const std::optional<std::uint16_t> group = config().nflog_group;
    if (!group || !machine().is_switch()) return Absent("this host is not a switch with an nflog_group");
    TRY(listener_.Subscribe(Binding(*group)));
    std::map<PacketKey, std::uint32_t> flows;
    listener_.Drain([&](std::string_view message) {
      const std::optional<Packet> packet = DecodeIp(AttributeIn(message, sizeof(nfgenmsg), NFULA_PAYLOAD));
      if (!packet) return;
      ++packets_;
      if (flows.size() < kMostFlows || flows.contains(packet->Key())) ++flows[packet->Key()];
    });
    out.Add(kFiltered, host_, packets_);
    if (flows.empty()) return {};
    Observations said{.report = {.path = "nflog", .formats = {"agent"}, .status = SourceStatus::kRead},
                      .refs = {{.kind = RefKind::kSwitch}},
                      .ref_lines = {0}};
    for (const auto& [packet, count] : flows)
      said.drops.push_back(
          {{packet, kFilterReason, {}, count}, RefIndex{0}, {ClockBase::kHostUtc, out.time}});
    out.records.push_back(std::move(said));
    return {};
  }

 private:
  NetlinkListener listener_;
  LabelSet host_;
  double packets_ = 0;
};

}  // namespace

constexpr CollectorInfo kFilterLogCollector{.name = "filter_log", .make = MakeCollector<FilterLogCollector>};

}  // namespace walkdown::inline collect
