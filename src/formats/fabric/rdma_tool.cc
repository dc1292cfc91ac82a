// `rdma link` and `rdma statistic`, as text and with -j. In JSON, `ifname` is the RDMA device.
//
//     link mlx5_0/1 state ACTIVE physical_state LINK_UP netdev rdma0
//     [{"ifname":"mlx5_0","port":1,"packet_seq_err":0,"local_ack_timeout_err":0}]
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "formats/fabric/rdma_name.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/tree.h"

namespace walkdown::inline formats {
namespace {

// mlx5's names, then ionic's.
constexpr auto kCounters = std::to_array<std::pair<std::string_view, Signal>>({
    {"packet_seq_err", Signal::kSequenceErrors},
    {"local_ack_timeout_err", Signal::kAckTimeouts},
    {"rp_cnp_handled", Signal::kCnpsHandled},
    {"req_rx_pkt_seq_err", Signal::kSequenceErrors},
    {"tx_rdma_ack_timeout", Signal::kAckTimeouts},
    {"rx_rdma_cnp_pkts", Signal::kCnpsHandled},
});

void AddPort(const std::string& name, const std::function<std::string(std::string_view)>& field,
             std::uint32_t line, Sink& sink) {
  const RefIndex nic = sink.Ref({.kind = RefKind::kNic, .name = name, .netdev = field("netdev")}, line);
  if (const std::string state = Lower(field("state")); !state.empty())
    sink.Snapshot(nic, Signal::kLinkUp, state == "active" ? 1 : 0, line);
  for (const auto& [counter, signal] : kCounters)
    sink.Snapshot(nic, signal, ParseDouble(field(counter)), line, counter, {.bits = 32});
}

class RdmaTextParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kRow(R"(^link (\w+)/(\d+) )");
    const std::string_view text = Trim(line.text);
    const auto row = text.starts_with("link ") ? kRow.Find(text) : std::nullopt;
    if (!row) return false;
    const std::vector<std::string_view> words = Words(text);
    const auto field = [&](std::string_view key) {
      const auto found = std::find(words.begin(), words.end() - 1, key);
      return found == words.end() - 1 ? std::string() : std::string(found[1]);
    };
    AddPort(RdmaPortName((*row)[1], (*row)[2]), field, line.number, sink());
    return true;
  }
};

class RdmaJsonParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override {
    for (const Value port : root.Items()) {
      const std::string device = port["ifname"].Text();
      const std::uint32_t line = LineWith(fmt::format("\"{}\"", device));
      if (device.empty()) {
        sink().Report(line, "an entry has no ifname");
        continue;
      }
      AddPort(
          RdmaPortName(device, port["port"].Text()), [&](std::string_view key) { return port[key].Text(); },
          line, sink());
    }
  }
};

bool ClaimsRdmaJson(std::string_view head) {
  static const Pattern kStart(R"(^\s*\[\s*\{[^{}]*"ifname"\s*:\s*"\w+"\s*,\s*"port"\s*:)");
  return kStart.Find(head).has_value();
}

}  // namespace

const TextFormat kRdmaText{.name = "rdma", .make = MakeParser<RdmaTextParser>};
const TextFormat kRdmaJson{"rdma-json", ClaimsRdmaJson, MakeParser<RdmaJsonParser>};

}  // namespace walkdown::inline formats
