// Each loss and return of a carrier as the kernel announces it, however brief it is.
#include <fmt/format.h>
#include <linux/if.h>
#include <linux/rtnetlink.h>

#include <map>

#include "collect/registry.h"

/// @collectors `link_events`
/// It reports each change of carrier as an OTLP log record, and is tested on the kernel.

namespace walkdown::inline collect {
namespace {

class LinkEventCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    TRY(listener_.Join(RTMGRP_LINK));
    const auto note = [&](std::string_view message) { Note(message, node, out); };
    if (!listener_.Drain(note) || carriers_.empty())
      return machine().netlink({NETLINK_ROUTE, RTM_GETLINK, true, BytesOf(ifinfomsg{})}, note);
    return {};
  }

 private:
  void Note(std::string_view message, const NodeFacts& node, CollectorOutput& out) {
    constexpr std::size_t kMostInterfaces = 8192;
    const auto header = StructIn<ifinfomsg>(message);
    const std::string name = TextIn(AttributeIn(message, sizeof header, IFLA_IFNAME));
    const bool up = (header.ifi_flags & IFF_LOWER_UP) != 0;
    const PartRef* const nic = node.Nic({.netdev = name});
    if (nic == nullptr && carriers_.size() >= kMostInterfaces) return;
    bool& was_up = carriers_.try_emplace(name, up).first->second;
    if (std::exchange(was_up, up) == up || nic == nullptr) return;
    std::string_view change = up ? "has its carrier back" : "lost its carrier";
    if ((header.ifi_flags & IFF_UP) == 0) change = "was switched off";
    out.Report(
        "netlink", *nic,
        {.kind = up ? EventKind::kLinkUp : EventKind::kLinkDown, .text = fmt::format("{} {}", name, change)});
    // The server has the driver's own message and the count of drops, so this is for logs alone.
    out.records.back().report.formats.clear();
  }

  NetlinkListener listener_;
  std::map<std::string, bool> carriers_;
};

}  // namespace

constexpr CollectorInfo kLinkEventCollector{
    .name = "link_events", .make = MakeCollector<LinkEventCollector>, .watches = true};

}  // namespace walkdown::inline collect
