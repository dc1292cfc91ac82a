#pragma once

#include <deque>
#include <mutex>

#include "live/intake/sample_intake.h"
#include "live/traffic/traffic.h"

namespace walkdown::inline live {

// Carries what each server learns of the fleet and its traffic to the others, through the state store. Any
// thread may call.
class FleetReplicator {
 public:
  FleetReplicator(Stores& stores, Fleet& fleet, Traffic& traffic)
      : stores_(stores), fleet_(fleet), traffic_(traffic) {}

  // What could not be stored is told with the next.
  Result<void> Tell();
  // Before a write is acknowledged, so that what it flagged outlives this server. It passes the receipt on.
  Result<Receipt> TellFlags(Result<Receipt> receipt);
  Result<void> Hear(Time now);

 private:
  Stores& stores_;
  Fleet& fleet_;
  Traffic& traffic_;
  std::mutex telling_;
  std::deque<std::string> untold_;
  std::int64_t told_ = 0;
  std::mutex hearing_;
  std::int64_t heard_ = 0;
  std::deque<std::pair<Time, std::int64_t>> past_;  // How far the news had come, and when.
};

}  // namespace walkdown::inline live
