// Arista's `show interfaces`, and eAPI's JSON for interfaces, transceivers and LLDP:
//
//     Ethernet1 is up, line protocol is up (connected)
//          0 input errors, 0 CRC, 0 alignment, 0 symbol, 0 input discards
//     {"interfaces": {"Ethernet1": {"lineProtocolStatus": "up", "interfaceCounters": {...}, "rxPower":
//     -1.8}}}
#include <fmt/format.h>

#include "base/text.h"
#include "formats/fabric/neighbour.h"
#include "formats/fabric/optics.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/tree.h"
#include "model/evidence/graph.h"

namespace walkdown::inline formats {
namespace {

// A drop and the return are two changes.
constexpr double kDropsPerChange = 0.5;

// A port channel or a VLAN repeats what its member ports count.
bool IsPhysical(std::string_view name) { return name.starts_with("Ethernet") && !name.contains('.'); }

class InterfacesParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kStart(R"(^(\S+) is .*, line protocol is (\w+))");
    const std::string_view text = Trim(line.text);
    if (const auto start = text.contains("line protocol is") ? kStart.Find(text) : std::nullopt) {
      port_.reset();
      if (!IsPhysical((*start)[1])) return true;
      port_ = sink().Ref({.kind = RefKind::kPort, .netdev = std::string((*start)[1])}, line.number);
      sink().Snapshot(*port_, Signal::kLinkUp, (*start)[2] == "up" ? 1 : 0, line.number);
      return true;
    }
    if (!port_ || text.empty() || !IsDigit(text.front())) return false;
    bool known = false;
    for (const std::string_view item : Split(text, ',')) {
      const std::string_view name = After(Trim(item), " ");
      const auto add = [&](Signal signal, double scale = 1) {
        sink().Snapshot(*port_, signal, ParseQuantity(item).value_or(0) * scale, line.number);
        known = true;
      };
      if (name == "CRC") add(Signal::kFrameErrors);
      if (name == "symbol") add(Signal::kSymbolErrors);
      if (name == "output discards") add(Signal::kTxDiscards);
      if (name == "bytes" && text.contains("output")) add(Signal::kTxBytes);
      if (name.starts_with("link status change")) add(Signal::kLinkDowns, kDropsPerChange);
    }
    return known;
  }

 private:
  std::optional<RefIndex> port_;
};

class EapiParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override {
    for (const Value answer : root["result"] ? root["result"].Items() : root.Items()) {
      for (const auto& [name, port] : answer["interfaces"].Members()) {
        if (IsPhysical(name)) ReadPort(name, port);
      }
      for (const auto& [name, port] : answer["lldpNeighbors"].Members()) {
        for (const Value neighbour : port["lldpNeighborInfo"].Items()) ReadNeighbour(name, neighbour);
      }
    }
  }

 private:
  void ReadPort(const std::string& name, Value fields) {
    const std::uint32_t line = LineWith(fmt::format("\"{}\":", name));
    const RefIndex port = sink().Ref({.kind = RefKind::kPort, .netdev = name}, line);
    const Value counters = fields["interfaceCounters"];
    const std::optional<double> refreshed = counters["counterRefreshTime"].Number();
    const Stamp stamp = refreshed ? Stamp{ClockBase::kHostUtc, FromUnixSeconds(*refreshed)} : sink().now();
    const auto add = [&](Signal signal, Value value, double scale = 1) {
      if (const std::optional<double> number = value.Number())
        sink().Sample(port, signal, *number * scale, line, {}, stamp);
    };
    if (const Value status = fields["lineProtocolStatus"])
      sink().Sample(port, Signal::kLinkUp, status.Text() == "up" ? 1 : 0, line, {}, stamp);
    add(Signal::kFrameErrors, counters["inputErrorsDetail"]["fcsErrors"]);
    add(Signal::kSymbolErrors, counters["inputErrorsDetail"]["symbolErrors"]);
    add(Signal::kTxBytes, counters["outOctets"]);
    add(Signal::kTxDiscards, counters["outDiscards"]);
    add(Signal::kLinkDowns, counters["linkStatusChanges"], kDropsPerChange);
    AddLight(sink(), port, Signal::kRxPower, fields["rxPower"].Number(), line);
    AddLight(sink(), port, Signal::kTxPower, fields["txPower"].Number(), line);
    sink().Property(port, kSerialNumber, fields["vendorSn"].Text(), line);
  }

  void ReadNeighbour(const std::string& name, Value neighbour) {
    const Value port = neighbour["neighborInterfaceInfo"];
    std::string id = port["interfaceId"].Text();
    std::erase(id, '"');
    AddNeighbour({.local_port = name,
                  .system_name = neighbour["systemName"].Text(),
                  .chassis_id = neighbour["chassisId"].Text(),
                  .port_id = id,
                  .port_description = port["interfaceDescription"].Text(),
                  .line = LineWith(fmt::format("\"{}\":", name))},
                 sink());
  }
};

bool ClaimsEapi(std::string_view head) {
  static const Pattern kStart(
      R"re(^\s*(?:\{[^{}]*"result"\s*:\s*)?\[?\s*\{\s*"(?:interfaces|lldpNeighbors)"\s*:\s*\{\s*"[A-Z])re");
  return kStart.Find(head).has_value();
}

}  // namespace

const TextFormat kAristaInterfaces{.name = "arista-interfaces", .make = MakeParser<InterfacesParser>};
const TextFormat kAristaJson{"arista-json", ClaimsEapi, MakeParser<EapiParser>};

}  // namespace walkdown::inline formats
