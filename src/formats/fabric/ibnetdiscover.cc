// `ibnetdiscover`, and the different layout of `ibnetdiscover -p`:
//
//     Switch 65 "S-fc6a1c0300b00000"   # "MF0;leaf12:MQM9700/U1" enhanced port 0 lid 1283 lmc 0
//     [1]    "H-a088c2030064000b"[1](a088c2030064000b)   # "node06 mlx5_0" lid 29203 4xNDR
//
//     CA 88 1 0xb83fd20300da1138 4x HDR - SW 51 79 0x946dae0300630bf6 ( 'node06 mlx5_3' - 'leaf12' )
#include "base/text.h"
#include "formats/fabric/infiniband_names.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
namespace {

struct End {
  InfinibandNode node;
  std::string port;
};

struct Connection {
  End near;
  std::optional<End> far;
  std::uint32_t line = 0;
};

InfinibandNode MakeNode(bool is_switch, std::string_view guid, std::string_view description) {
  return {.is_switch = is_switch,
          .address = "0x" + std::string(guid),
          .description = std::string(Trim(description))};
}

const Pattern& PortsRow() {
  static const Pattern kRow(
      R"((?m)^(CA|SW)\s+\d+\s+(\d+)\s+0x([[:xdigit:]]{16})\s+\S+\s+\S+\s+(?:- (CA|SW)\s+\d+\s+(\d+)\s+0x([[:xdigit:]]{16}) \( '(.*)' - '(.*)' \)|'))");
  return kRow;
}

class IbnetdiscoverParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kNode(R"re(^(?:Switch|Ca|Rt)\s+\d+\s+"([SHR])-([[:xdigit:]]+)"\s*#\s*"([^"]*)")re");
    static const Pattern kPort(
        R"re(^\[(\d+)\]\S*\s+"([SHR])-([[:xdigit:]]+)"\[(\d+)\][^#]*#[^"]*"([^"]*)")re");
    const std::string_view text = Trim(line.text);
    if (std::string_view when = After(text, "generated on "); !when.empty()) {
      taken_ = TakeCalendarTime(when).value_or(Stamp{});
    } else if (const auto port = kPort.Find(text); port && node_) {
      const Pattern::Groups& g = *port;
      Add({{*node_, std::string(g[1])},
           End{MakeNode(g[2] == "S", g[3], g[5]), std::string(g[4])},
           line.number});
    } else if (const auto node = kNode.Find(text)) {
      node_ = MakeNode((*node)[1] == "S", (*node)[2], (*node)[3]);
      Add({.near = {.node = *node_}, .line = line.number});
    } else if (const auto row = PortsRow().Find(text)) {
      const Pattern::Groups& g = *row;
      if (g[4].empty()) {
        Add({.near = {.node = MakeNode(g[1] == "SW", g[3], Before(After(text, "'"), "'"))},
             .line = line.number});
      } else {
        Add({{MakeNode(g[1] == "SW", g[3], g[7]), std::string(g[2])},
             End{MakeNode(g[4] == "SW", g[6], g[8]), std::string(g[5])},
             line.number});
      }
    } else if (text.starts_with('[') || text.starts_with("CA ") || text.starts_with("SW ")) {
      return line.Malformed(text, "a port with its peer and the peer's description");
    } else if (text.starts_with("Switch") || text.starts_with("Ca")) {
      node_.reset();
      return line.Malformed(text, "a node with its GUID and description");
    }
    return true;
  }

  void Finish() override {
    for (const Connection& connection : connections_) {
      const std::optional<PartRef> near = Name(connection.near);
      const std::optional<PartRef> far = connection.far ? Name(*connection.far) : std::nullopt;
      if (near && far) {
        sink().Add<Cable>({{.far_end = sink().Ref(*far, connection.line)},
                           sink().Ref(*near, connection.line),
                           taken_,
                           connection.line});
      } else if (near && connection.near.node.is_switch) {
        sink().Ref({.kind = RefKind::kSwitch, .device = near->device}, connection.line);
      }
    }
  }

 private:
  void Add(Connection connection) {
    names_.Note(connection.near.node);
    if (connection.far) names_.Note(connection.far->node);
    connections_.push_back(std::move(connection));
  }

  std::optional<PartRef> Name(const End& end) const { return names_.Name(end.node, end.port); }

  Stamp taken_;
  std::optional<InfinibandNode> node_;
  std::vector<Connection> connections_;
  InfinibandNames names_;
};

bool ClaimsIbnetdiscover(std::string_view head) {
  static const Pattern kStart(R"((?m)^(?:# Topology file:|switchguid=0x|caguid=0x|Switch\s+\d+ "S-))");
  return (ContainsAny(head, {"Topology file:", "=0x", "S-"}) && kStart.Find(head)) ||
         (ContainsAny(head, {"CA", "SW"}) && PortsRow().Find(head));
}

}  // namespace

const TextFormat kIbnetdiscover{"ibnetdiscover", ClaimsIbnetdiscover, MakeParser<IbnetdiscoverParser>};

}  // namespace walkdown::inline formats
