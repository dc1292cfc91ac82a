#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "model/evidence/evidence.h"

// A run in the terms that can be compared with another run, which may have had other hosts.
namespace walkdown::inline diagnose {

struct Measure {
  double value = 0;
  std::size_t parts = 0;
  Origin origin;
};

struct Feature {
  std::set<std::string> values;
  Origin origin;
};

struct RunProfile {
  std::size_t ranks = 0;
  std::optional<Measure> step_seconds;
  std::optional<double> step_noise;               // The least change of pace that its steps would show.
  std::map<std::int64_t, Measure> bus_bandwidth;  // By message size.
  std::map<std::pair<Signal, PartKind>, Measure> levels;            // Medians over the job's parts.
  std::map<std::pair<std::string, std::string>, Feature> features;  // By kind of change, and name.
  bool has_nccl_log = false;
};

RunProfile ProfileOf(const Evidence& evidence);

}  // namespace walkdown::inline diagnose
