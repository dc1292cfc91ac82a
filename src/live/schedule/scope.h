#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "live/intake/series_meaning.h"
#include "live/stores.h"

namespace walkdown::inline live {

// What one diagnosis reads. It is bounded, whatever the size of the fleet or the job.
struct Scope {
  std::optional<JobRun> job;
  std::vector<JobRun> other_jobs;  // Only what they said at their start is read.
  std::set<std::string> hosts;     // Those that are asked about. These sets have every spelling of a device.
  std::set<std::string> devices;   // Those, and the switches and bystanders.
  std::set<std::string> glanced;   // The rest of a large job, of which only events and one sample are read.
  std::optional<std::set<std::string>> sampled;  // When set, the samples of no other device are read.
  std::optional<std::set<std::string>> placed;   // When set, the ranks of no other host are read.
  std::vector<std::string> expected;
  std::set<std::string> namesakes;  // Full names, by which a verdict tells hosts of one short name apart.
  std::string left_out;             // In words.
  bool rest_compared = true;        // The running summaries of all that is left out are of the present.
  std::optional<Time> ended;        // When the job did.
  Interval window;
  Thinning thinning;
  bool survey = false;  // Of a large fleet: enough is read to see what is there, and what has stopped.
  Time newest;          // How far the data of most of its hosts goes.
  Duration interval{};  // Between their samples.
};

// A host that is silent for this long, while the others are heard, has gone down.
inline constexpr Duration kSilenceShows = 3min;
// These keep a diagnosis near a second and 150 MiB.
inline constexpr std::size_t kMostHostsRead = 64;
inline constexpr std::size_t kMostSwitchesRead = 48;
// The same in a routine look. Some peers are read besides.
inline constexpr std::size_t kFewHostsRead = 16;
inline constexpr std::size_t kFewSwitchesRead = 16;

inline bool IsLarge(const JobRun& run) { return run.hosts.size() + run.claimed.size() > kMostHostsRead; }

void AddSpellings(const Device& device, std::set<std::string>& keys);

// Where there is too much to read it all, a routine look reads about half as much. It is for work that shows
// no symptom.
enum class Look : std::uint8_t { kRoutine, kThorough };

// `suspects` are devices to read before others, the most wanted first. Without a window, it is the look-back.
Scope ScopeOfJob(const FleetIndex& fleet, const JobRun& run, const std::vector<std::string>& suspects,
                 std::optional<Interval> window, Time now, Look look = Look::kThorough);
// Adds a few busy hosts that run no known job, as peers.
Scope ScopeOfDevices(const FleetIndex& fleet, const std::vector<std::string>& suspects,
                     std::optional<Interval> window, Time now, Look look = Look::kThorough);
Scope ScopeOfFleet(const FleetIndex& fleet, const ServerConfig& config, const Interval& window, Time now);

// These two leave out of a large job's scope what its charts, or those of one device, do not show.
void NarrowToCharts(const FleetIndex& fleet, Scope& scope);
void NarrowToDevice(const FleetIndex& fleet, const std::string& key, Scope& scope);

// Reads the stores, and gives the sources one at a time.
Result<void> Gather(Stores& stores, const Scope& scope, const MetricAliases& aliases,
                    const std::function<void(Observations)>& give);

}  // namespace walkdown::inline live
