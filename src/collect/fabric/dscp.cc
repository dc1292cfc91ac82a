// Each DSCP value's priority, each priority's queue, and which priorities have PFC, as `dcb` gets them.
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "collect/registry.h"
#include "model/catalogue/traffic_class.h"

/// @collectors `dscp`
/// Every 60 s it reads the DSCP map where that is not DSCP / 8, each priority's queue, and the priorities
/// with PFC. It is tested on made-up netlink answers.

namespace walkdown::inline collect {
namespace {

constexpr Family kPriority{"walkdown_link_dscp_priority", "The priority of packets with this DSCP"};
constexpr Family kLossless{"walkdown_link_pfc_enabled", "Present for each priority that has PFC"};

QosSettings ReadQosSettings(std::string_view settings) {
  QosSettings qos;
  for (const NetlinkAttribute& entry : AttributesIn(AttributeIn(settings, 0, DCB_ATTR_IEEE_APP_TABLE))) {
    const auto rule = StructIn<dcb_app>(entry.value);
    if (rule.selector == IEEE_8021QAZ_APP_SEL_DSCP) qos.priorities[rule.protocol] = rule.priority;
  }
  if (const std::string_view ets = AttributeIn(settings, 0, DCB_ATTR_IEEE_ETS); !ets.empty()) {
    const auto queues = StructIn<ieee_ets>(ets);
    int priority = 0;
    for (const std::uint8_t queue : queues.prio_tc) qos.queues[priority++] = queue;
  }
  const std::string_view pfc = AttributeIn(settings, 0, DCB_ATTR_IEEE_PFC);
  if (pfc.empty()) return qos;
  std::set<int>& lossless = qos.lossless.emplace();
  for (unsigned priority = 0; priority < IEEE_8021QAZ_MAX_TCS; ++priority) {
    if ((StructIn<ieee_pfc>(pfc).pfc_en & (1U << priority)) != 0) lossless.insert(static_cast<int>(priority));
  }
  return qos;
}

void AddSettings(const PartRef& nic, std::string_view settings, CollectorOutput& out, NodeFacts& facts) {
  const LabelSet labels(nic);
  const QosSettings qos = ReadQosSettings(settings);
  // Only what differs from the default is a series.
  for (const auto& [dscp, priority] : qos.priorities) {
    if (priority != DefaultPriority(dscp))
      out.Add(kPriority, labels.With("dscp", std::to_string(dscp)), priority);
  }
  for (const int priority : qos.lossless.value_or(std::set<int>()))
    out.Add(kLossless, labels.With("priority", std::to_string(priority)), 1);
  for (const auto& [name, value] : PropertiesOf(qos))
    facts.attributes.push_back({nic, Trait::kProperty, value, name});
}

class DscpCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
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

}  // namespace walkdown::inline collect
