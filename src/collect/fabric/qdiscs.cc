// Drops and backlog in each interface's root queueing discipline, as `tc -s qdisc` gets them. A root counts
// for its children too.
#include <linux/gen_stats.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include <map>

#include "base/text.h"
#include "collect/registry.h"

/// @collectors `qdiscs`
/// Every 2 s it reads each root qdisc's drops and backlog. On a switch, these are the port's discards. It is
/// tested on the kernel.

namespace walkdown::inline collect {
namespace {

constexpr Family kDrops{"walkdown_qdisc_drops_total", "Packets that the queueing discipline dropped"};
constexpr Family kOverlimits{"walkdown_qdisc_overlimits_total",
                             "Times that its rate limit held a packet back"};
constexpr Family kBacklog{"walkdown_qdisc_backlog_bytes", "What it holds at this moment"};

class QdiscCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    if (discovery_.IsDue(machine().steady()) || node.nics != nics_) Discover(node);
    if (by_index_.empty()) return Absent("there is no interface");
    return machine().netlink({NETLINK_ROUTE, RTM_GETQDISC, true, BytesOf(tcmsg{})},
                             [&](std::string_view message) { Add(message, out); });
  }

 private:
  void Discover(const NodeFacts& node) {
    nics_ = node.nics;
    by_index_.clear();
    for (const PartRef& nic : node.nics) {
      if (const std::optional<int> index = ParseInt(fs().Text("sys/class/net/" + nic.netdev + "/ifindex")))
        by_index_.emplace(*index, nic);
    }
  }

  void Add(std::string_view message, CollectorOutput& out) const {
    const auto header = StructIn<tcmsg>(message);
    const auto interface = by_index_.find(header.tcm_ifindex);
    if (interface == by_index_.end() || header.tcm_parent != TC_H_ROOT) return;
    const std::string_view queue =
        AttributeIn(AttributeIn(message, sizeof header, TCA_STATS2), 0, TCA_STATS_QUEUE);
    if (queue.empty()) return;
    const auto counts = StructIn<gnet_stats_queue>(queue);
    const LabelSet labels =
        interface->second.With("qdisc", TextIn(AttributeIn(message, sizeof header, TCA_KIND)));
    out.Add(kDrops, labels, counts.drops);
    out.Add(kOverlimits, labels, counts.overlimits);
    out.Add(kBacklog, labels, counts.backlog);
    // Where the kernel forwards, this is the port's queue.
    if (machine().is_switch())
      out.Add(Signal::kTxDiscards, interface->second.With("counted_by", "qdisc"), counts.drops);
  }

  Every discovery_{15s};
  std::vector<PartRef> nics_;
  std::map<int, LabelSet> by_index_;
};

}  // namespace

constexpr CollectorInfo kQdiscCollector{
    .name = "qdiscs", .make = MakeCollector<QdiscCollector>, .period = 2s};

}  // namespace walkdown::inline collect
