// `ibqueryerrors`, which leaves out the counters that are zero, and `perfquery`.
//
//     Errors for 0xfc6a1c0300b00000 "MF0;leaf12:MQM9700/U1"
//        GUID 0xfc6a1c0300b00000 port 17: [SymbolErrorCounter == 65535] [LinkDownedCounter == 2]
//
//     # Port counters: Lid 36 port 1 (CapMask: 0x5A00)
//     SymbolErrorCounter:..............0
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/fabric/infiniband_names.h"
#include "formats/fabric/pasted_line.h"
#include "formats/fabric/rdma_name.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

struct IbPortCounter {
  std::string_view name;
  std::string_view old_name;
  Signal signal;
  std::uint8_t bits;
};

constexpr auto kIbPortCounters = std::to_array<IbPortCounter>({
    {"SymbolErrorCounter", "SymbolErrors", Signal::kSymbolErrors, 16},
    {"LinkDownedCounter", "LinkDowned", Signal::kLinkDowns, 8},
    {"PortRcvErrors", "RcvErrors", Signal::kFrameErrors, 16},
    {"PortXmitDiscards", "XmtDiscards", Signal::kTxDiscards, 16},
    {"PortXmitWait", "XmtWait", Signal::kTransmitWait, 32},
});

const IbPortCounter* FindIbPortCounter(std::string_view name) {
  const auto* const found = std::ranges::find_if(
      kIbPortCounters, [&](const IbPortCounter& one) { return one.name == name || one.old_name == name; });
  return found == kIbPortCounters.end() ? nullptr : found;
}

// The extended counters have the same names, and 64 bits.
CounterWidth WidthOfIbCount(const IbPortCounter& counter, double count) {
  return count < std::ldexp(1, counter.bits) ? CounterWidth{.bits = counter.bits, .saturates = true}
                                             : CounterWidth();
}

class IbqueryerrorsParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kRow(R"(^GUID\s+0x([[:xdigit:]]{1,16})\s+port\s+(\d+|ALL):(.*))");
    const std::string_view text = AsToolPrinted(line.text);
    if (text.starts_with("Errors for")) {
      heading_ = ParseInfinibandHeading(text);
      return heading_.has_value();
    }
    if (text.starts_with("## Summary:") && text.contains("nodes checked")) return true;
    const auto row = text.starts_with("GUID") ? kRow.Find(text) : std::nullopt;
    if (!row) return false;
    const std::string port((*row)[2]);
    // "ALL" is the sum of a switch's ports, and port 0 is its own processor.
    if (port == "ALL" || port == "0") return true;
    InfinibandNode node{.is_switch = true, .address = GuidAddress((*row)[1])};
    if (heading_ && (heading_->address == node.address || (!heading_->is_switch && ParseInt(port) <= 2)))
      node = {heading_->is_switch, node.address, heading_->description};
    if (node.is_switch || port == "1") names_.Note(node);
    for (const std::string_view cell : Split((*row)[3], '[')) {
      const IbPortCounter* const counter = FindIbPortCounter(Trim(Before(cell, "==")));
      if (counter == nullptr) continue;
      const std::optional<double> count = ParseQuantity(After(cell, "=="));
      if (!count || !cell.contains(']')) return line.Malformed(cell, "'[name == count]'");
      counts_.push_back({node, port, counter, *count, sink().now(), line.number});
    }
    return true;
  }

  void Finish() override {
    for (const auto& [node, port, counter, count, taken, line] : counts_) {
      if (const std::optional<PartRef> end = names_.Name(node, port))
        sink().Sample(sink().Ref(*end, line), counter->signal, count, line, std::string(counter->name), taken,
                      WidthOfIbCount(*counter, count));
    }
  }

 private:
  struct PortCount {
    InfinibandNode node;
    std::string port;
    const IbPortCounter* counter = nullptr;
    double count = 0;
    Stamp taken;
    std::uint32_t line = 0;
  };

  std::optional<InfinibandNode> heading_;
  InfinibandNames names_;
  std::vector<PortCount> counts_;
};

class PerfqueryParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kHeading(R"(^#\s+Port (?:extended )?counters:\s+Lid\s+(\d+)\s+port\s+(\d+))");
    const std::string_view text = AsToolPrinted(line.text);
    if (const auto heading = text.starts_with("# Port") ? kHeading.Find(text) : std::nullopt) {
      port_ = Port((*heading)[1], (*heading)[2], line.number);
      return true;
    }
    const std::string_view name = Before(text.substr(0, 24), ":.");
    const IbPortCounter* const counter = FindIbPortCounter(name);
    if (counter == nullptr || name.size() == text.size()) return false;
    const std::string_view digits =
        text.substr(std::min(text.find_first_not_of(":.", name.size()), text.size()));
    const std::optional<double> count = ParseQuantity(digits);
    if (!count) return line.Malformed(digits, "a count");
    if (!port_) port_ = Port({}, "1", line.number);
    sink().Snapshot(*port_, counter->signal, count, line.number, counter->name,
                    WidthOfIbCount(*counter, *count));
    return true;
  }

 private:
  // With a LID among its arguments, perfquery reads another node's port.
  RefIndex Port(std::string_view lid, std::string_view number, std::uint32_t line) {
    static const Pattern kLocal(
        R"(perfquery(?:\s+(?:-[xrRal]+|(?:-P|--Port)\s*\d+))*\s+(?:-C|--Ca)\s*(\w+)(?:\s+(?:-[xrRal]+|(?:-P|--Port)\s*\d+))*\s*(?:$|[|;]))");
    if (const auto local = kLocal.Find(sink().command()))
      return sink().Ref({.kind = RefKind::kNic, .name = RdmaPortName((*local)[1], number)}, line);
    return sink().Ref({.kind = RefKind::kPort,
                       .device = fmt::format("lid{}", lid.empty() ? "-unknown" : lid),
                       .netdev = std::string(number)},
                      line);
  }

  std::optional<RefIndex> port_;
};

}  // namespace

const TextFormat kIbqueryerrors{.name = "ibqueryerrors", .make = MakeParser<IbqueryerrorsParser>};
const TextFormat kPerfquery{.name = "perfquery", .make = MakeParser<PerfqueryParser>};

}  // namespace walkdown::inline formats
