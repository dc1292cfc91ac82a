// `lldpctl` plain and with `-f keyvalue`, and Arista's `show lldp neighbors detail`:
//
//     Interface:    eth0, via: LLDP, RID: 1       Interface Ethernet1 detected 1 LLDP neighbors:
//         SysName:      leaf12                      Neighbor 2cc2.6081.eaf9/"Ethernet1", age 12 seconds
//         PortID:       ifname swp33                  Port ID     : "Ethernet1"
//                                                   - System Name: "spine2.example.org"
//     lldp.eth0.chassis.name=leaf12
#include "base/text.h"
#include "formats/fabric/neighbour.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

std::string Unquoted(std::string_view value) {
  value = Trim(value);
  return std::string(value.starts_with('"') ? Before(value.substr(1), "\"") : value);
}

class LldpTextParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kStart(R"(^Interface(?::\s+(\S+), via: | (\S+) detected \d+ LLDP))");
    const std::string_view text = Trim(line.text);
    if (text.starts_with("lldp.")) return ReadKeyValue(text, line.number);
    if (const auto start = text.starts_with("Interface") ? kStart.Find(text) : std::nullopt) {
      Finish();
      arista_port_ = (*start)[2];
      if (arista_port_.empty()) Begin((*start)[1], line.number);
      return true;
    }
    if (!arista_port_.empty() && text.starts_with("Neighbor ")) {
      Begin(arista_port_, line.number);
      return true;
    }
    return neighbour_ && ReadField(text, *neighbour_);
  }

  void Finish() override {
    if (neighbour_) AddNeighbour(*neighbour_, sink());
    neighbour_.reset();
  }

 private:
  void Begin(std::string_view port, std::uint32_t line) {
    Finish();
    neighbour_ = Neighbour{.local_port = std::string(port), .line = line};
  }

  static bool ReadField(std::string_view text, Neighbour& neighbour) {
    const std::string_view key = Trim(Before(text.starts_with("- ") ? text.substr(2) : text, ":"));
    const std::string_view value = Trim(After(text, ":"));
    if (key == "SysName" || key == "System Name") {
      neighbour.system_name = Unquoted(value);
    } else if (key == "ChassisID" || key == "Chassis ID") {
      neighbour.chassis_id = Unquoted(key == "ChassisID" ? After(value, " ") : value);
    } else if (key == "PortID" || key == "Port ID") {
      // Arista prints a second "Port ID" for link aggregation.
      if (neighbour.port_id.empty())
        neighbour.port_id = Unquoted(key == "PortID" ? After(value, " ") : value);
    } else if (key == "PortDescr" || key == "Port Description") {
      neighbour.port_description = Unquoted(value);
    } else {
      return false;
    }
    return true;
  }

  // An interface's name may hold dots, so it ends where a known key begins.
  bool ReadKeyValue(std::string_view text, std::uint32_t line) {
    static const Pattern kPair(R"(^lldp\.(.+?)\.(via|chassis\.\w+|port\.\w+)=(.*))");
    const auto pair = kPair.Find(text);
    if (!pair) return text.contains('=');
    const std::string key = Lower((*pair)[2]);
    if (key == "via" || !neighbour_ || neighbour_->local_port != (*pair)[1]) Begin((*pair)[1], line);
    if (key == "chassis.name") neighbour_->system_name = (*pair)[3];
    if (key == "chassis.mac") neighbour_->chassis_id = (*pair)[3];
    if (key == "port.descr") neighbour_->port_description = (*pair)[3];
    if (ContainsAny(key, {"port.if", "port.local", "port.mac", "port.networkaddress", "port.ip"}))
      neighbour_->port_id = (*pair)[3];
    return true;
  }

  std::string arista_port_;
  std::optional<Neighbour> neighbour_;
};

}  // namespace

const TextFormat kLldpText{.name = "lldp-text", .make = MakeParser<LldpTextParser>};

}  // namespace walkdown::inline formats
