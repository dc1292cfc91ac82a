// How a NIC sorts packets: from DSCP to priority, and from priority to queue. These are kept as the NIC's
// properties, which a baseline compares too.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/evidence/graph.h"

namespace walkdown::inline model {

inline constexpr int kPriorities = 8;

// Each is empty when it is unknown.
struct QosSettings {
  std::map<int, int> priorities;  // By DSCP. A NIC that goes by the VLAN tag has none.
  std::map<int, int> queues;      // By priority.
  std::optional<std::set<int>> lossless;
};

// Drivers start with this map.
constexpr int DefaultPriority(int dscp) { return dscp / kPriorities; }

// Names and values.
std::vector<std::pair<std::string, std::string>> PropertiesOf(const QosSettings& settings);

struct TrafficClass {
  int priority = 0;
  std::optional<int> queue;
  std::optional<std::set<int>> lossless;  // The NIC's priorities that have PFC.
  Origin origin;
};

// Empty when the NIC's DSCP map is unknown.
std::optional<TrafficClass> TrafficClassOf(const Part& nic, int dscp);

}  // namespace walkdown::inline model
