#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sim/incident.h"
#include "sim/random.h"
#include "wire/otlp.h"

namespace walkdown::inline sim {

struct LiveMessage {
  std::string target;  // The path and query to post it to. Empty for an sFlow datagram.
  std::string body;
  bool json = false;
};

struct LiveOptions {
  int scrape_seconds = 1;
  int inspect_every = 1;  // NCCL Inspector's records are of one step in this many.
  unsigned sampling_density = 1;
  bool agents =
      false;  // The fleet runs `walkdown agent` in place of the usual exporters, and traces its steps.
};

// The simulated fleet a second at a time, in the protocols of a live one: remote write, OTLP logs, sFlow, and
// inventory and job records as posted files.
class LiveFleet {
 public:
  using Send = std::function<void(const LiveMessage&)>;

  // `counters` carries their totals from one scenario to the next on the same fleet.
  LiveFleet(const Scenario& scenario, const LiveOptions& options, std::vector<double>& counters);

  // Sends what happens in the second that ends now, and moves on.
  void Step(const Send& send);

  Time now() const { return incident_.TrueTime(second_); }
  bool done() const { return second_ >= incident_.length(); }
  std::vector<Injected> injected() const;

 private:
  struct Line {
    int host = 0;
    std::string file;
    std::string text;
  };

  void Schedule(int host, const std::string& file, SimSeconds time, std::string_view text);
  void ScheduleRecords(SimSeconds time, const std::string& path, std::string_view text);
  void SendFiles(const Send& send) const;
  void SendMetrics(const Send& send);
  void SendLogs(const Send& send);
  std::string TakeLogRequest();
  void SendSflow(const Send& send);

  Scenario scenario_;
  LiveOptions options_;
  SimIncident incident_;
  std::vector<double>& counters_;
  Random random_;
  int second_ = 0;
  std::size_t next_step_ = 0;
  std::multimap<SimSeconds, Line> lines_;
  std::vector<std::string> keys_;
  std::map<int, std::vector<std::pair<std::size_t, double>>>
      scrapes_;                             // By second: positions in `keys_`, and values.
  std::map<int, std::uint32_t> sequences_;  // By switch.
};

}  // namespace walkdown::inline sim
