// NVIDIA's What Just Happened, from `what-just-happened poll` or `nv show system wjh packet-buffer`. sPort
// and dPort are switch ports, and dates are YY/MM/DD.
//
//     #  Timestamp              sPort  dPort  Src IP:Port     Dst IP:Port    Drop Group  Drop reason - ...
//     -- ---------------------  -----  -----  --------------  -------------  ----------  -----------------
//     1  26/03/02 14:03:10.437  swp1   N/A    10.0.0.1:55410  10.0.0.2:4791  ACL         Ingress port ACL -
//     ...
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/fabric/ip_address.h"
#include "formats/registry.h"
#include "formats/ruled_table.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
namespace {

// As sFlow numbers them.
std::uint32_t DropReason(const std::string& words) {
  if (words.contains("acl")) return 258;
  if (words.contains("tail drop")) return 259;
  if (words.contains("wred")) return 260;
  return words.contains("mtu") ? 262 : 256;
}

// "10.0.0.2:4791", "[fd00::2]:4791" or "10.0.0.2:4791 (roce)".
std::pair<std::string, std::uint16_t> Endpoint(std::string_view cell) {
  cell = Before(cell, " ");
  if (const std::optional<std::string> bare = CanonicalAddress(cell)) return {*bare, 0};
  const std::size_t colon = cell.rfind(':');
  if (colon == std::string_view::npos) return {};
  const std::string_view address =
      cell.starts_with('[') ? Before(cell.substr(1), "]") : cell.substr(0, colon);
  return {CanonicalAddress(address).value_or(""),
          static_cast<std::uint16_t>(ParseInt(cell.substr(colon + 1)).value_or(0))};
}

class WhatJustHappenedParser : public RuledTableParser {
 public:
  using RuledTableParser::RuledTableParser;

 protected:
  bool Recognise() override { return Has("sport") && Has("dst ip:port"); }

  Result<bool> ReadRow(const Line& line) override {
    // A long reason goes on over further lines.
    if (Cell("sport").empty()) return FirstCell().empty();
    const std::string_view reason =
        Has("drop reason") ? Cell("drop reason") : Cell("drop reason - recommended action");
    const auto [destination, port] = Endpoint(Cell("dst ip:port"));
    DropDetail drop{
        .packet = {.source_ip = Endpoint(Cell("src ip:port")).first,
                   .destination_ip = destination,
                   .destination_port = port},
        .reason = DropReason(Lower(fmt::format("{} {}", Cell("drop group"), Before(reason, " - ")))),
        .packets = static_cast<std::uint32_t>(std::max(ParseInt(Cell("count")).value_or(1), 1))};
    if (const std::string egress(Cell("dport")); !egress.empty() && egress != "N/A")
      drop.egress = sink().Ref({.kind = RefKind::kPort, .netdev = egress}, line.number);
    const std::string date = fmt::format("20{}", Cell("timestamp"));
    std::string_view when = date;
    sink().Add<DropDetail>({std::move(drop), sink().Ref({.kind = RefKind::kSwitch}, line.number),
                            TakeIsoTime(when).value_or(sink().now()), line.number});
    return true;
  }
};

}  // namespace

const TextFormat kWhatJustHappened{.name = "what-just-happened", .make = MakeParser<WhatJustHappenedParser>};

}  // namespace walkdown::inline formats
