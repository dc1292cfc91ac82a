#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "detect/detectors.h"

namespace walkdown::inline live {

// Long enough for a baseline before a hang that takes ten minutes to be reported.
inline constexpr Duration kLookBack = 40min;
// After a flag. An agent that sends the least often is heard once in that time.
inline constexpr Duration kDetailWanted = 5min;

struct Flag {
  std::string device;  // Its key.
  std::string job;     // When no device is.
  Alarm alarm{};
};

// Carries flags from the detectors to the scheduler and to the other servers. Any thread may call.
class FlagQueue {
 public:
  explicit FlagQueue(bool shared) : shared_(shared) {}

  void Raise(const Flag& flag);
  // Another server raised it, and has told the rest.
  void Hear(const Flag& flag);
  // Of several for one device or job, the strongest.
  std::vector<Flag> Take(Time now);
  std::vector<Flag> TakeUntold();
  bool HasUntold() const;
  // The devices that were flagged in the look-back, the strongest and the most recent first.
  std::vector<std::string> Flagged(Time now, Alarm least) const;

 private:
  using Flags = std::map<std::pair<std::string, std::string>, Alarm>;

  static std::vector<Flag> Drain(Flags& flags);

  bool shared_;
  mutable std::mutex mutex_;
  Flags waiting_;
  Flags untold_;
  std::map<std::string, std::pair<Alarm, Time>> taken_;
};

}  // namespace walkdown::inline live
