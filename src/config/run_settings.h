#pragma once

#include <string>
#include <vector>

#include "base/time.h"

// What the server's, the agent's and the wrapper's settings say about runs, traces and profiles.
namespace walkdown::inline config {

// A budget is the share of runs that may offend.
struct SloSettings {
  Duration window = std::chrono::days(30);
  double nvlink_share = 0.9;
  Duration nvlink_for = 30s;
  double nvlink_budget = 0.05;
  double utilisation_loss = 0.5;
  double stall_budget = 0.1;
  Duration read_p99 = 20ms;
  double read_budget = 0;
};

struct TraceSettings {
  double keep = 0.01;     // The share of uneventful traces.
  Duration wait = 10min;  // After a trace's last span.
  Duration ci_wait = 6h;  // The same for a CI job's trace, while its run has not been reported.
};

struct ProfileSettings {
  bool enabled = true;
  Duration length = 30s;
  Duration every = 10min;            // At most, on one host.
  std::vector<std::string> command;  // In place of perf events.
};

}  // namespace walkdown::inline config
