// Cabling plans as a containerlab topology, and as CSV with NetBox's headings or plainer ones:
//
//     links:                                              side_a_device,side_a_name,side_b_device,side_b_name
//       - endpoints: ["leaf1:e1-1", "spine:e1-1"]         leaf12,swp33,node06,rdma6
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/text.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/table.h"
#include "formats/whole_document.h"

/// @formats Other inputs
/// - A cabling plan in Graphviz DOT has edges such as `"device":"port" -- "device":"port"`. One in CSV has
///   NetBox's columns `side_a_device`, `side_a_name`, `side_b_device` and `side_b_name`, or `switch`, `port`,
///   `host` and `interface`. In a containerlab plan, the ports of SR Linux, cEOS and SONiC nodes take the
///   names that those switches use.

namespace walkdown::inline formats {
namespace {

// Device and port of one end, then of the other.
using Ends = std::array<std::string, 4>;

bool AddPlanned(const Ends& ends, std::uint32_t line, Sink& sink) {
  if (std::ranges::any_of(ends, &std::string::empty)) return false;
  const RefIndex near = sink.Ref({.kind = RefKind::kInterface, .device = ends[0], .netdev = ends[1]}, line);
  const RefIndex far = sink.Ref({.kind = RefKind::kInterface, .device = ends[2], .netdev = ends[3]}, line);
  sink.Add<Cable>({{.far_end = far, .basis = Basis::kDeclared}, near, {}, line});
  return true;
}

// A plan names a port as Linux does inside the container. LLDP reports the switch's own name for it.
std::string NameOnSwitch(std::string_view kind, const std::string& port) {
  static const Pattern kPort(R"(^e(?:th)?(\d{1,3})((?:[-_]\d+)*)$)");
  const auto match = kPort.Find(port);
  if (!match) return port;
  std::string numbers = fmt::format("{}{}", (*match)[1], (*match)[2]);
  std::ranges::replace_if(numbers, [](char c) { return !IsDigit(c); }, '/');
  if (kind.contains("srl")) return "ethernet-" + numbers;
  if (kind.contains("eos")) return "Ethernet" + numbers;
  return kind.contains("sonic") ? fmt::format("Ethernet{}", 4 * (ParseInt((*match)[1]).value_or(1) - 1))
                                : port;
}

class ContainerlabParser : public WholeDocumentParser {
 public:
  using WholeDocumentParser::WholeDocumentParser;

 protected:
  void Read(const std::string& text) override {
    try {
      YAML::Node topology = YAML::Load(text)["topology"];
      const auto usual = topology["defaults"]["kind"].as<std::string>("");
      for (auto node : topology["nodes"])
        kinds_[node.first.Scalar()] = node.second["kind"].as<std::string>(usual);
      for (const YAML::Node& link : topology["links"]) ReadLink(link);
    } catch (const YAML::Exception& failure) {
      sink().Report(LineAt(failure.mark.pos),
                    fmt::format("the YAML is invalid: {}", Excerpt(failure.msg, 120)));
    }
  }

 private:
  // An endpoint is "node:interface", or a map of the two. A link with one leads out of the lab.
  void ReadLink(const YAML::Node& link) {
    const YAML::Node endpoints = link["endpoints"];
    if (!endpoints) return;
    Ends ends;
    for (std::size_t i = 0; i < 2 && endpoints.size() == 2; ++i) {
      const YAML::Node end = endpoints[i];
      ends.at(2 * i) = end.IsMap() ? end["node"].as<std::string>("") : std::string(Before(end.Scalar(), ":"));
      ends.at(2 * i + 1) =
          end.IsMap() ? end["interface"].as<std::string>("") : std::string(After(end.Scalar(), ":"));
      ends.at(2 * i + 1) = NameOnSwitch(kinds_[ends.at(2 * i)], ends.at(2 * i + 1));
    }
    const std::uint32_t line = LineAt(link.Mark().pos);
    if (!AddPlanned(ends, line, sink()))
      sink().Report(line, "a link needs two endpoints, each a node and an interface");
  }

  std::map<std::string, std::string> kinds_;  // By node.
};

std::optional<std::array<std::size_t, 4>> EndColumns(const TableHeader& header) {
  const auto device =
      header.AnyColumn({"side_a_device", "device_a", "a_device", "source_device", "startdevice", "switch"});
  if (!device) return std::nullopt;
  const std::array found{device,
                         header.AnyColumn({"side_a_name", "termination a", "port_a", "a_port", "source_port",
                                           "startport", "port"}),
                         header.AnyColumn({"side_b_device", "device_b", "b_device", "destination_device",
                                           "enddevice", "peer", "host"}),
                         header.AnyColumn({"side_b_name", "termination b", "port_b", "b_port",
                                           "destination_port", "endport", "peer_port", "interface"})};
  if (!std::ranges::all_of(found, [](const auto& column) { return column.has_value(); })) return std::nullopt;
  return std::array{*found[0], *found[1], *found[2], *found[3]};
}

class CablingCsvParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    if (IsBlankRow(line.text)) return true;
    if (!header_) {
      columns_ = EndColumns(header_.emplace(line.text)).value_or(columns_);
      return true;
    }
    TRY_ASSIGN(const std::vector<std::string_view> cells, header_->Cells(line));
    Ends ends;
    std::ranges::transform(columns_, ends.begin(),
                           [&](std::size_t column) { return std::string(cells[column]); });
    if (!AddPlanned(ends, line.number, sink()))
      return line.Malformed(line.text, "a device and a port at each end");
    return true;
  }

 private:
  std::optional<TableHeader> header_;
  std::array<std::size_t, 4> columns_{};
};

bool ClaimsContainerlab(std::string_view head) {
  static const Pattern kStart(R"((?m)^topology:\s*\n(?:\s*#.*\n)*\s+(?:nodes|kinds|defaults|groups|links):)");
  return Mentions(head, {"topology:"}) && kStart.Find(head);
}

bool ClaimsCablingCsv(std::string_view head) {
  return EndColumns(TableHeader(Before(head, "\n"))).has_value();
}

}  // namespace

const TextFormat kContainerlab{"containerlab", ClaimsContainerlab, MakeParser<ContainerlabParser>};
const TextFormat kCablingCsv{"cabling-csv", ClaimsCablingCsv, MakeParser<CablingCsvParser>};

}  // namespace walkdown::inline formats
