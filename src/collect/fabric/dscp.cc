// Which priority each DSCP value gets, and which priorities have PFC, as `dcb app` and `dcb pfc` get them.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <map>

#include "collect/registry.h"

namespace walkdown {
namespace {

constexpr Family kPriority{"walkdown_link_dscp_priority", "The priority of packets with this DSCP"};
constexpr Family kLossless{"walkdown_link_pfc_enabled", "Present for each priority that has PFC"};
// Drivers start with priority = DSCP / 8, so only what differs is a series.
constexpr unsigned kValuesInAPriority = 8;

void AddSettings(const PartRef& nic, std::string_view settings, Harvest& out, NodeFacts& facts) {
  const LabelSet labels(nic);
  std::map<unsigned, unsigned> priorities;
  for (const NetlinkAttribute& entry : AttributesIn(AttributeIn(settings, 0, DCB_ATTR_IEEE_APP_TABLE))) {
    const auto rule = StructIn<dcb_app>(entry.value);
    if (rule.selector == IEEE_8021QAZ_APP_SEL_DSCP) priorities[rule.protocol] = rule.priority;
  }
  std::vector<std::string> changed;
  for (const auto& [dscp, priority] : priorities) {
    if (priority == dscp / kValuesInAPriority) continue;
    out.Add(kPriority, labels.With("dscp", std::to_string(dscp)), priority);
    changed.push_back(fmt::format("{}:{}", dscp, priority));
  }
  if (!priorities.empty())
    facts.attributes.push_back({nic, Trait::kProperty,
                                changed.empty() ? "default" : fmt::format("{}", fmt::join(changed, " ")),
                                "DSCP map"});
  const std::string_view pfc = AttributeIn(settings, 0, DCB_ATTR_IEEE_PFC);
  if (pfc.empty()) return;
  std::vector<unsigned> lossless;
  for (unsigned priority = 0; priority < IEEE_8021QAZ_MAX_TCS; ++priority) {
    if ((StructIn<ieee_pfc>(pfc).pfc_en & (1U << priority)) == 0) continue;
    out.Add(kLossless, labels.With("priority", std::to_string(priority)), 1);
    lossless.push_back(priority);
  }
  facts.attributes.push_back({nic, Trait::kProperty,
                              lossless.empty() ? "none" : fmt::format("{}", fmt::join(lossless, ",")),
                              "PFC priorities"});
}

class DscpCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, Harvest& out) override {
    NodeFacts& facts = out.facts.emplace();
    for (const PartRef& nic : node.nics) {
      if (nic.netdev.empty()) continue;
      const NetlinkRequest request{
          NETLINK_ROUTE, RTM_GETDCB, false,
          BytesOf(dcbmsg{AF_UNSPEC, DCB_CMD_IEEE_GET}) + EncodeAttribute(DCB_ATTR_IFNAME, nic.netdev + '\0')};
      const Result<void> asked = machine().netlink(request, [&](std::string_view message) {
        AddSettings(nic, AttributeIn(message, sizeof(dcbmsg), DCB_ATTR_IEEE), out, facts);
      });
      if (!asked) out.Gap(asked.error());
    }
    if (facts.attributes.empty() && !out.gap) return Absent("no interface has data centre bridging");
    return {};
  }
};

}  // namespace

constexpr CollectorInfo kDscpCollector{.name = "dscp", .make = MakeCollector<DscpCollector>, .period = 60s};

}  // namespace walkdown
