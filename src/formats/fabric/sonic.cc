// SONiC's `show interfaces transceiver eeprom --dom`, and `show queue counters --json`:
//
//     Ethernet0: SFP EEPROM detected                 {"Ethernet8": {"UC3": {"droppacket": "1,039", ...
//             Vendor SN: MT1706FT02064
//                     RX1Power: 0.3802dBm
//                     RxPowerLowWarning : -9.5001dBm
#include <fmt/format.h>

#include "base/text.h"
#include "formats/fabric/optics.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/table.h"
#include "formats/tree.h"
#include "model/evidence/graph.h"

/// @formats Other inputs
/// - SONiC's `show interfaces counters`, `status` and `alias` are read, and its FEC, PFC, `pfcwd`, queue and
///   transceiver tables. It gives its neighbours a port's alias, such as `etp1`, and counts under its name,
///   such as `Ethernet0`. Add `show interfaces status` to join the two.

namespace walkdown::inline formats {
namespace {

class TransceiverParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kPower(R"(^([rt])x(\d*)power(lowwarning)?$)");
    const std::string_view text = Trim(line.text);
    if (text.contains(": SFP EEPROM ")) {
      port_ = sink().Ref({.kind = RefKind::kPort, .netdev = std::string(Before(text, ":"))}, line.number);
      return true;
    }
    if (!port_) return false;
    const std::string key = Lower(Trim(Before(text, ":")));
    if (key == "vendor sn") {
      sink().Property(*port_, kSerialNumber, After(text, ":"), line.number);
      return true;
    }
    const auto power = kPower.Find(key);
    if (!power) return false;
    const bool received = (*power)[1] == "r";
    const Signal reading = received ? Signal::kRxPower : Signal::kTxPower;
    const Signal floor = received ? Signal::kRxPowerFloor : Signal::kTxPowerFloor;
    if (text.ends_with("dBm"))
      AddLight(sink(), *port_, (*power)[3].empty() ? reading : floor, ParseQuantity(After(text, ":")),
               line.number, key);
    return true;
  }

 private:
  std::optional<RefIndex> port_;
};

class QueueJsonParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override {
    for (const auto& [name, queues] : root.Members()) {
      if (!queues.Is(TreeNode::Type::kMap)) continue;
      const RefIndex port =
          sink().Ref({.kind = RefKind::kPort, .netdev = name}, LineWith(fmt::format("\"{}\"", name)));
      for (const auto& [queue, counters] : queues.Members()) {
        const std::uint32_t line = LineWith(fmt::format("\"{}\"", queue));
        sink().Snapshot(port, Signal::kTxDiscards, ParseGroupedCount(counters["droppacket"].Text()), line,
                        "drop/pkts" + queue);
        sink().Snapshot(port, Signal::kEcnMarks, ParseGroupedCount(counters["ecnmarkedpacket"].Text()), line,
                        "ecnmarked/pkts" + queue);
      }
    }
  }
};

bool ClaimsQueueJson(std::string_view head) {
  static const Pattern kStart(R"(^\s*\{\s*"Ethernet[^"]*"\s*:\s*\{[^{}]*"(?:UC|MC|ALL)\d+"\s*:)");
  return kStart.Find(head).has_value();
}

}  // namespace

const TextFormat kSonicTransceiver{.name = "sonic-transceiver", .make = MakeParser<TransceiverParser>};
const TextFormat kSonicQueueJson{"sonic-queue-json", ClaimsQueueJson, MakeParser<QueueJsonParser>};

}  // namespace walkdown::inline formats
