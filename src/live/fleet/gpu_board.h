#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "model/observations/observations.h"

namespace walkdown::inline live {

struct Device;

struct GpuGauges {
  std::string uuid;
  std::optional<int> index;
  std::string pod;  // The last that its labels named.
  Time time;        // Of its newest sample.
  std::optional<double> utilisation;
  std::optional<double> watts;
  std::optional<double> celsius;

  void Note(Signal signal, double value, Time when);

  bool IsIdle() const { return utilisation && *utilisation < kIdleUtilisation; }
};

struct GpuReading {
  Device* host = nullptr;  // As its series spell it.
  GpuGauges state;

  // Whether its samples still arrive.
  bool IsFresh(Time now) const;
};

struct FleetLoad {
  std::optional<double> utilisation;  // The mean.
  std::size_t reporting = 0;
  std::size_t idle = 0;
};

// The newest readings of every GPU, so that a look at the fleet reads no store.
class GpuBoard {
 public:
  using Readings = std::map<std::pair<std::string, std::string>, GpuReading>;

  // It stays at its address for good. `name` is its UUID in lower case, or else its index.
  GpuReading& Of(Device& host, const std::string& name, const PartRef& gpu);
  const Readings& readings() const { return readings_; }

  // Adds the present to the history, which holds five minutes of calls a second apart.
  void Record(Time now);
  const std::map<Time, FleetLoad>& history() const { return history_; }

 private:
  Readings readings_;                   // By host and name.
  std::vector<const GpuReading*> all_;  // The same, and quicker to go through.
  std::map<Time, FleetLoad> history_;
};

}  // namespace walkdown::inline live
