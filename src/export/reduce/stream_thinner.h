#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "export/reduce/fold.h"
#include "model/observations/observations.h"

namespace walkdown::inline exporting {

struct PackedSamples {
  std::string source;  // As the stream encodes one. Empty with no samples.
  std::uint64_t samples = 0;
};

PackedSamples Pack(const Observations& source);

// Sends the server one sample of each series in an interval, and keeps the last ten minutes of the rest for
// when it asks. No label is lost, since the server's graph is made of them.
class StreamThinner {
 public:
  explicit StreamThinner(Duration interval) : interval_(interval) {}

  // Whether Pass will send something, whatever it is given.
  bool IsDue(Time now, bool detail) const { return detail || window_ != now.time_since_epoch() / interval_; }
  // Gives what is to be sent, the oldest first.
  std::vector<PackedSamples> Pass(Observations samples, Time now, bool detail);

 private:
  using Key = std::tuple<PartRef, Signal, std::string, ClockBase>;

  struct Held {
    Fold fold;
    double last = 0;
    std::vector<Sample> closed;
  };

  void Hold(const Observations& samples);
  PackedSamples Summarise();

  Duration interval_;
  std::optional<std::int64_t> window_;
  std::map<Key, Held> held_;
  std::vector<std::pair<PartRef, Reported<Workload>>> workloads_;
  SourceReport report_;
  std::deque<std::pair<Time, PackedSamples>> unsent_;  // Compressed.
};

}  // namespace walkdown::inline exporting
