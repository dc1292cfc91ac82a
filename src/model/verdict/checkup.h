#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/verdict/verdict.h"

// The answer of `doctor`: what the telemetry can and cannot show.
namespace walkdown::inline model {

struct MissingHost {
  std::string host;
  std::string why;
};

struct LayerCoverage {
  std::string layer;  // A key, such as "gpu".
  std::string what;   // Follows "have" in a sentence.
  std::vector<std::string> missing;
};

// Series of one device that ended early, or that repeat one value.
struct SuspectSeries {
  std::string part;
  std::string state;  // stale or frozen.
  std::string text;
  std::string source;
};

struct HostClock {
  std::string host;
  Duration ahead{};
  std::string source;
};

// One step of the identity chain, and the parts for which it is unknown.
struct BrokenHop {
  std::string hop;
  std::size_t total = 0;
  std::vector<std::string> parts;
  std::string fix;
};

struct UndetectableCause {
  CauseId cause;
  std::string needs;
  std::vector<Need> fixes;
};

struct Checkup {
  std::optional<Interval> window;
  std::string expected_from;  // What the hosts were counted against.
  std::size_t expected = 0;
  std::vector<MissingHost> missing;     // Those with no GPU telemetry.
  std::vector<std::string> unexpected;  // Hosts with GPU telemetry that are not in the list.
  std::vector<LayerCoverage> layers;
  std::vector<SuspectSeries> series;
  std::size_t clocks_measured = 0;
  std::vector<HostClock> clocks;  // Those that are off.
  std::vector<BrokenHop> hops;
  std::size_t causes = 0;  // All that there are.
  std::vector<UndetectableCause> not_checked;
  std::vector<std::string> notes;
  std::vector<SourceReport> unread;

  std::size_t seen() const { return expected - missing.size(); }
};

}  // namespace walkdown::inline model
