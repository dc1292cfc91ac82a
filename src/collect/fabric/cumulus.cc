// A Cumulus Linux switch's ASIC, through NVUE. Its commands are for one port, so each pass takes the next.
//
//     {"egress-queue-stats": {"3": {"tx-uc-buffer-discards": 12, "wred-discards": 0, "ecn-marked-frames":
//     9}},
//      "pfc-stats": {"3": {"rx-pause-frames": 40, "tx-pause-frames": 2}}}
#include <array>
#include <map>

#include "base/text.h"
#include "collect/fabric/dropped_packets.h"
#include "collect/fabric/link_families.h"
#include "collect/programs.h"
#include "collect/registry.h"
#include "formats/tree.h"

/// @collectors `cumulus`
/// It reads what `sonic` does through `nv show`, one port every 2 s. It is tested on made-up output, whose
/// keys are inferred from the manual's tables.

namespace walkdown::inline collect {
namespace {

void AddCounters(Value counters, const LabelSet& port, CollectorOutput& out) {
  for (const auto& [queue, counts] : counters["egress-queue-stats"].Members()) {
    const auto labels = [&](std::string_view counted_by) {
      return port.With("counted_by", counted_by).With("queue", queue);
    };
    out.Add(Signal::kTxDiscards, labels("drop"), counts["tx-uc-buffer-discards"].Number());
    out.Add(Signal::kTxDiscards, labels("wreddrp"), counts["wred-discards"].Number());
    out.Add(Signal::kEcnMarks, labels("ecnmarked"), counts["ecn-marked-frames"].Number());
  }
  for (const auto& [priority, counts] : counters["pfc-stats"].Members()) {
    out.Add(Signal::kPauseFramesReceived, port.With("priority", priority),
            counts["rx-pause-frames"].Number());
    out.Add(kLinkPauseFramesSent, port.With("priority", priority), counts["tx-pause-frames"].Number());
  }
}

// "14208", or "13.88 KB".
std::optional<double> Bytes(Value size) {
  const std::optional<double> number = size.Number();
  if (!number) return std::nullopt;
  if (size.Text().ends_with("KB")) return *number * 1024;
  return size.Text().ends_with("MB") ? *number * 1024 * 1024 : *number;
}

class CumulusCollector : public Collector {
 public:
  explicit CumulusCollector(const CollectorSetup& setup) : Collector(setup), programs_(setup) {}

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    if (!fs().Exists("etc/cumulus")) return Absent("this is not Cumulus Linux");
    std::vector<PartRef> ports = node.nics;
    std::erase_if(ports, [&](const PartRef& port) {
      return !port.netdev.starts_with("swp") || fs().Text("sys/class/net/" + port.netdev + "/carrier") != "1";
    });
    std::erase_if(answers_, [&](const auto& entry) {
      return std::ranges::count(ports, entry.first, &PartRef::netdev) == 0;
    });
    const PartRef* const turn = ports.empty() ? nullptr : &ports[passes_++ % ports.size()];
    if (turn != nullptr) answers_[turn->netdev] = Read(*turn);
    for (const auto& [netdev, answer] : answers_) {
      for (Measurement measurement : answer.measurements) {
        measurement.streamed = turn != nullptr && netdev == turn->netdev;
        out.measurements.push_back(std::move(measurement));
      }
      if (answer.gap) out.Gap(*answer.gap);
    }
    dropped_.Poll(programs_, {"what-just-happened", "poll"}, out);
    return {};
  }

 private:
  Result<Tree> Show(const PartRef& port, std::string_view what) {
    std::vector<std::string> command{"nv", "show", "interface", port.netdev};
    for (const std::string_view word : Words(what)) command.emplace_back(word);
    command.insert(command.end(), {"-o", "json"});
    return programs_.ReadJson(command);
  }

  // Cumulus Linux 5.15 renamed the command. The name that last worked is tried first.
  Result<Tree> ShowWire(const PartRef& port) {
    Result<Tree> wire = Show(port, wire_commands_.front());
    if (wire) return wire;
    std::swap(wire_commands_.front(), wire_commands_.back());
    return Show(port, wire_commands_.front());
  }

  CollectorOutput Read(const PartRef& port) {
    CollectorOutput answer;
    const LabelSet labels(port);
    const Result<Tree> counters = Show(port, "counters qos");
    if (!counters) return {.gap = counters.error()};
    AddCounters(counters->Root(), labels, answer);
    if (answer.measurements.empty())
      answer.Gap({.message = "`nv show interface` gave no counter that is known here"});
    // These come with some releases only.
    if (const Result<Tree> watchdog = Show(port, "qos pfc-watchdog status")) {
      for (const auto& [queue, state] : watchdog->Root().Members()) {
        if (const std::string status = Lower(state["status"].Text()); status == "ok" || status == "deadlock")
          answer.Add(Signal::kPauseStorm, labels.With("queue", queue), status == "ok" ? 0 : 1);
      }
    }
    if (const Result<Tree> buffers = Show(port, "qos buffer egress-traffic-class")) {
      for (const auto& [queue, buffer] : buffers->Root().Members())
        answer.Add(kQueueWatermark, labels.With("queue", queue), Bytes(buffer["max-usage"]));
    }
    if (const Result<Tree> wire = ShowWire(port)) {
      // The text is "15E-8".
      const Value ratio = wire->Root()["raw-ber"];
      answer.Add(kLinkPreFecErrors, labels,
                 ratio.Is(TreeNode::Type::kText) ? ParseDouble(ratio.Text()) : ratio.Number());
    }
    return answer;
  }

  Programs programs_;
  std::size_t passes_ = 0;
  std::array<std::string_view, 2> wire_commands_{"link phy health", "link phy-detail"};
  std::map<std::string, CollectorOutput> answers_;
  DroppedPackets dropped_;
};

}  // namespace

constexpr CollectorInfo kCumulusCollector{
    .name = "cumulus", .make = MakeCollector<CumulusCollector>, .period = 2s, .deadline = 30s};

}  // namespace walkdown::inline collect
