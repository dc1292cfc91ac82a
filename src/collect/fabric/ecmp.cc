#include "collect/fabric/ecmp.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <array>

#include "collect/fabric/link_families.h"
#include "collect/registry.h"
#include "formats/fabric/ip_address.h"

/// @collectors `ecmp`
/// Every 5 s it asks the kernel for the next hop of each of `flows`. A switch's ASIC hashes in its own way.
/// It is tested on the kernel.

namespace walkdown::inline collect {
namespace {

constexpr Family kFlowRoute{"walkdown_flow_route_info", "The interface on which the kernel sends a flow"};

std::string AddressBytes(int family, const std::string& address) {
  std::string bytes(family == AF_INET ? 4 : 16, '\0');
  return ::inet_pton(family, address.c_str(), bytes.data()) == 1 ? bytes : "";
}

class EcmpCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    if (config().flows.empty()) return Absent("no flows are configured");
    for (const FlowQuestion& flow : config().flows) {
      const std::optional<NextHop> hop = out.Checked(NextHopOf(machine(), flow));
      if (!hop) continue;
      out.Add(kFlowRoute,
              LabelsOfInterface(node, machine().Interface(hop->netdev))
                  .With("proto", flow.tcp ? "tcp" : "udp")
                  .With("src", flow.source)
                  .With("sport", std::to_string(flow.source_port))
                  .With("dst", flow.destination)
                  .With("dport", std::to_string(flow.destination_port))
                  .With("iif", flow.ingress)
                  .With("via", hop->gateway),
              1);
    }
    return {};
  }
};

}  // namespace

Result<NextHop> NextHopOf(const Machine& machine, const FlowQuestion& flow) {
  const std::uint8_t family = flow.destination.contains(':') ? AF_INET6 : AF_INET;
  const std::uint8_t bits = family == AF_INET ? 32 : 128;
  const std::string source = AddressBytes(family, flow.source);
  const std::uint8_t protocol = flow.tcp ? IPPROTO_TCP : IPPROTO_UDP;
  std::string question = BytesOf(rtmsg{.rtm_family = family,
                                       .rtm_dst_len = bits,
                                       .rtm_src_len = source.empty() ? std::uint8_t{0} : bits}) +
                         EncodeAttribute(RTA_DST, AddressBytes(family, flow.destination)) +
                         EncodeAttribute(RTA_IP_PROTO, BytesOf(protocol)) +
                         EncodeAttribute(RTA_SPORT, BytesOf(htons(flow.source_port))) +
                         EncodeAttribute(RTA_DPORT, BytesOf(htons(flow.destination_port)));
  if (!source.empty()) question += EncodeAttribute(RTA_SRC, source);
  if (!flow.ingress.empty()) {
    const unsigned index = ::if_nametoindex(flow.ingress.c_str());
    if (index == 0) return Failure(ErrorKind::kUsage, "there is no such interface", flow.ingress);
    question += EncodeAttribute(RTA_IIF, BytesOf(index));
  }
  NextHop hop;
  const Result<void> asked =
      machine.netlink({NETLINK_ROUTE, RTM_GETROUTE, false, question}, [&](std::string_view message) {
        std::array<char, IF_NAMESIZE> name{};
        if (::if_indextoname(StructIn<unsigned>(AttributeIn(message, sizeof(rtmsg), RTA_OIF)), name.data()) !=
            nullptr)
          hop.netdev = name.data();
        hop.gateway = AddressFromBytes(AttributeIn(message, sizeof(rtmsg), RTA_GATEWAY));
      });
  if (!asked)
    return Failure(ErrorKind::kUnreadable, asked.error().message, "the route to " + flow.destination);
  return hop;
}

constexpr CollectorInfo kEcmpCollector{.name = "ecmp", .make = MakeCollector<EcmpCollector>, .period = 5s};

}  // namespace walkdown::inline collect
