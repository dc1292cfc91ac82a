#pragma once

#include <span>
#include <string>
#include <vector>

#include "live/traffic/traffic.h"
#include "model/verdict/chart.h"
#include "report/json_values.h"
#include "server/attribution.h"

namespace walkdown::inline server {

// The traffic between two addresses: bytes that were sent, or packets that one switch dropped for one reason.
struct Conversation {
  std::string source;
  std::string destination;
  std::string reason;
  std::string device;
  AddressOwner sender;
  AddressOwner receiver;
  Trace rates;  // One for each second.
  double mean_rate = 0;
};

struct TrafficSummary {
  std::vector<Conversation> flows;  // The largest first.
  std::vector<Conversation> drops;
};

TrafficSummary Summarise(const Fleet& fleet, Attribution& attribution, Time now,
                         std::span<const TrafficSecond> seconds, std::size_t most);

Json EndJson(const std::string& address, const AddressOwner& owner);

}  // namespace walkdown::inline server
