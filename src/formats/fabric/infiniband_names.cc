#include "formats/fabric/infiniband_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/fabric/rdma_name.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {

std::string GuidAddress(std::string_view digits) { return fmt::format("0x{:0>16}", Lower(digits)); }

std::optional<InfinibandNode> ParseInfinibandHeading(std::string_view text) {
  static const Pattern kSwitch(R"(^Switch:?\s+0x([[:xdigit:]]{1,16})\s*(.*):$)");
  static const Pattern kAdapter(R"(^CA:\s+(.*):$)");
  static const Pattern kErrors(R"re(^Errors for\s+(?:0x([[:xdigit:]]{1,16})\s+)?"(.*)")re");
  if (const auto match = text.starts_with("Switch") ? kSwitch.Find(text) : std::nullopt)
    return InfinibandNode{true, GuidAddress((*match)[1]), std::string(Trim((*match)[2]))};
  if (const auto match = text.starts_with("CA:") ? kAdapter.Find(text) : std::nullopt)
    return InfinibandNode{.description = std::string(Trim((*match)[1]))};
  if (const auto match = text.starts_with("Errors for") ? kErrors.Find(text) : std::nullopt) {
    const bool is_switch = !(*match)[1].empty();
    return InfinibandNode{is_switch, is_switch ? GuidAddress((*match)[1]) : "",
                          std::string(Trim((*match)[2]))};
  }
  return std::nullopt;
}

std::optional<PartRef> InfinibandNames::Name(const InfinibandNode& node, const std::string& port) const {
  if (node.description.contains("Aggregation Node")) return std::nullopt;
  const std::vector<std::string_view> words = Words(node.description);
  const bool own_name = !words.empty() && !node.description.contains("Mellanox") && words[0] != "localhost";
  const auto known = addresses_.find(node.description);
  const bool unique = known == addresses_.end() || known->second.size() == 1;
  if (node.is_switch) {
    const std::string_view name =
        node.description.contains(';') ? Before(After(node.description, ";"), ":") : node.description;
    return PartRef{.kind = RefKind::kPort,
                   .device = own_name && unique && !name.empty() ? std::string(name) : node.address,
                   .netdev = port};
  }
  // Each port of a two-port adapter may have a GUID of its own, so only port 1 must be unique.
  if (own_name && words.size() == 2 && (unique || port != "1"))
    return PartRef{
        .kind = RefKind::kNic, .device = std::string(words[0]), .name = RdmaPortName(words[1], port)};
  return PartRef{.kind = RefKind::kNic, .device = node.address, .name = RdmaPortName("hca", port)};
}

double NominalLaneRate(double gigabits) {
  constexpr double kEdrLane = 25;
  if (gigabits >= kEdrLane) return kEdrLane * std::floor(gigabits / kEdrLane);
  return gigabits > 10 ? std::floor(gigabits) : gigabits;
}

std::optional<double> LaneRateOfGeneration(std::string_view name) {
  constexpr auto kLanes = std::to_array<std::pair<std::string_view, double>>({{"SDR", 2.5},
                                                                              {"DDR", 5},
                                                                              {"QDR", 10},
                                                                              {"FDR10", 10},
                                                                              {"FDR", 14},
                                                                              {"EDR", 25},
                                                                              {"HDR", 50},
                                                                              {"NDR", 100},
                                                                              {"XDR", 200}});
  const auto* const found = std::ranges::find_if(kLanes, [&](const auto& row) { return row.first == name; });
  return found == kLanes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace walkdown::inline formats
