// When each link went down, pieced together from port states, drop counters and kernel logs at both ends.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

struct LinkHistory {
  std::size_t drops = 0;
  std::optional<Time> first_drop;
  std::optional<Time> last_drop;
  bool ends_down = false;
  std::vector<Fact> facts;  // One from each view that saw a drop.
};

// By link, or by NIC or port where the far end is unknown. A link that was watched and stayed up has no
// drops.
std::map<PartIndex, LinkHistory> ReadLinkHistories(const RuleInput& input);

}  // namespace walkdown::inline diagnose
