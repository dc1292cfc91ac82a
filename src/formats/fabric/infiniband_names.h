// How the tools that walk an InfiniBand fabric name its nodes and rates.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "model/observations/observations.h"

namespace walkdown::inline formats {

struct InfinibandNode {
  bool is_switch = false;
  std::string address;  // "0x" and its GUID, else "lid" and its LID.
  std::string description;
};

// "0x" and sixteen digits, since some tools leave out the leading zeros.
std::string GuidAddress(std::string_view digits);

// The line above a node's ports in iblinkinfo or ibqueryerrors. An adapter's has no address.
std::optional<InfinibandNode> ParseInfinibandHeading(std::string_view text);

// A description is free text, and many nodes keep the factory's. Those go by their address.
class InfinibandNames {
 public:
  void Note(const InfinibandNode& node) { addresses_[node.description].insert(node.address); }
  // Empty for SHARP's node inside a switch.
  std::optional<PartRef> Name(const InfinibandNode& node, const std::string& port) const;

 private:
  std::map<std::string, std::set<std::string>> addresses_;  // By description.
};

// The rate that ibstat counts for a lane that signals at `gigabits`: 25 for 25.78125.
double NominalLaneRate(double gigabits);
// The same by the generation's name, such as "HDR".
std::optional<double> LaneRateOfGeneration(std::string_view name);

}  // namespace walkdown::inline formats
