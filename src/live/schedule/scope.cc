#include "live/schedule/scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "live/fleet/fleet_views.h"

/// @limits What one diagnosis of the server reads
/// - It reads the last 40 minutes: the newest {kNewestSamples} samples of each series, and one in 30 s before
///   those. The store keeps them all.
/// - It reads at most {kMostSwitchesRead} switches, the flagged and the nearest first. Where there are more
///   and the wiring is unknown, it reads only those that are flagged or differ from the rest.
/// - Of a job with over {kMostHostsRead} hosts, it reads the events of every host and the last {kOfALargeJob}
///   of collectives and flows. It reads the series of 40 hosts, with half as many samples. They are the
///   flagged hosts, those that differ most, and {kPeers} typical ones.
/// - When such a job has shown no symptom, error or change of state for ten minutes, it reads 24 hosts and
///   {kFewSwitchesRead} switches.
/// - In such a job, a slow step, less work on the GPUs, a change of state and an error are diagnosed at once.
///   So is a host that differs from nearly all others by twenty deviations. Any other level that moves is
///   diagnosed within {kRestOfAQuietLargeJob} while the steps come on time, and else within {kRestOfACrowd}.

namespace walkdown::inline live {
namespace {

constexpr std::size_t kNewestSamples = 60;
constexpr std::int64_t kOlderSamples = 160;
// Enough for a median of healthy ones.
constexpr std::size_t kPeers = 8;
// Among some hundred switches, noise alone gives one about four deviations.
constexpr float kOddSwitch = 5;
constexpr Duration kBeforeStart = 15min;

using Devices = std::vector<const Device*>;

// In order, and each once.
class Choice {
 public:
  void Add(const Device* device) {
    if (device != nullptr && seen_.insert(device).second) devices.push_back(device);
  }

  bool Has(const Device* device) const { return seen_.contains(device); }

  Devices devices;

 private:
  std::set<const Device*> seen_;
};

Devices FindAll(const FleetIndex& fleet, const std::vector<std::string>& keys) {
  Choice found;
  for (const std::string& key : keys) found.Add(fleet.devices.Find(key));
  return found.devices;
}

// Of a large job: the first suspects, those that differ most from the rest, and the plainest as their peers.
Choice HostsToReadInFull(Devices members, const Choice& suspected, Look look) {
  // Its ranks and collectives take room too.
  const std::size_t odd_or_suspected = look == Look::kRoutine ? kFewHostsRead : 2 * kFewHostsRead;
  // A flag counts for as much as this many deviations.
  constexpr float kOddnessOfAFlag = 4;
  Choice chosen;
  const auto take = [&](auto&& hosts, std::size_t until) {
    for (const Device* const host : hosts) {
      if (chosen.devices.size() < until) chosen.Add(host);
    }
  };
  if (members.size() <= kMostHostsRead) {
    take(suspected.devices, members.size());
    take(members, members.size());
    return chosen;
  }
  take(suspected.devices, odd_or_suspected * 3 / 8);
  std::ranges::stable_sort(members, std::greater(), [&](const Device* host) {
    return std::pair(host->newest != Time(), host->oddness + (suspected.Has(host) ? kOddnessOfAFlag : 0));
  });
  take(members, odd_or_suspected);
  std::erase_if(members, [](const Device* host) { return host->newest == Time(); });
  take(std::views::reverse(members), odd_or_suspected + kPeers);
  return chosen;
}

void LeaveOut(const Device& device, Time now, Scope& scope) {
  // One that has no samples loses nothing by it.
  if (device.newest != Time() && now - device.compared > 1min) scope.rest_compared = false;
}

void AddNamesakes(const FleetIndex& fleet, Scope& scope) {
  for (const std::string& key : std::set(scope.devices)) {
    const std::vector<std::string> names = fleet.devices.Namesakes(key);
    scope.namesakes.insert(names.begin(), names.end());
    // What came before its first GPU's series was filed under the short name.
    if (!names.empty()) scope.devices.insert(DeviceKey(key));
  }
}

// The flagged ones, the oddest few, then the hosts' leaves, then what lies above those. Without wiring, any.
void AddSwitches(const FleetIndex& fleet, const Devices& hosts, const Devices& flagged, Look look, Time now,
                 Scope& scope) {
  Choice switches;
  const auto add = [&](const Device* device) {
    if (device != nullptr && fleet.IsSwitch(*device)) switches.Add(device);
  };
  const auto add_neighbours = [&](const Devices& of) {
    for (const Device* const device : of) {
      for (const std::string& key : device->neighbours) add(fleet.devices.Find(key));
    }
  };
  std::ranges::for_each(flagged, add);
  const Devices all = fleet.devices.Roots();
  Devices odd = all;
  std::erase_if(
      odd, [&](const Device* device) { return device->oddness < kOddSwitch || !fleet.IsSwitch(*device); });
  std::ranges::stable_sort(odd, std::greater(), &Device::oddness);
  std::ranges::for_each(odd | std::views::take(kPeers), add);
  add_neighbours(hosts);
  add_neighbours(std::vector(switches.devices));
  const std::size_t chosen = switches.devices.size();
  const bool wired = std::ranges::any_of(hosts, [](const Device* host) { return !host->neighbours.empty(); });
  for (const Device* const device : all) {
    if (device->networked && (!wired || device->neighbours.empty())) add(device);
  }
  const bool crowded = !scope.job || !scope.glanced.empty() || switches.devices.size() > kMostSwitchesRead;
  std::size_t most = look == Look::kRoutine && crowded ? kFewSwitchesRead : kMostSwitchesRead;
  // Nothing says which of so many carry the work, so only the flagged and the odd ones are worth reading.
  if (!wired && switches.devices.size() > kMostSwitchesRead)
    most = look == Look::kRoutine && scope.job && scope.glanced.empty() ? 0 : std::min(most, chosen);
  if (switches.devices.size() > most) {
    scope.left_out += fmt::format("only {} of {} switches were read, the flagged and the nearest first; ",
                                  most, switches.devices.size());
    for (const Device* const device : switches.devices | std::views::drop(most))
      LeaveOut(*device, now, scope);
    switches.devices.resize(most);
  }
  for (const Device* const device : switches.devices) AddSpellings(*device, scope.devices);
}

void ThinFurther(Scope& scope) { scope.thinning = {scope.thinning.newest / 2, 2 * scope.thinning.spacing}; }

// The median, so that one host that lags or whose clock is wrong does not move the window.
void SetWindow(const Devices& hosts, std::optional<Interval> window, Time now, Scope& scope) {
  std::vector<std::pair<Time, Duration>> heard;
  for (const Device* const host : hosts) {
    if (host->newest != Time()) heard.emplace_back(host->newest, host->interval);
  }
  std::ranges::sort(heard);
  std::tie(scope.newest, scope.interval) =
      heard.empty() ? std::pair(now, Duration()) : heard[heard.size() / 2];
  scope.window = window.value_or(Interval{.from = scope.newest - kLookBack});
  if (scope.job) {
    const JobRun& run = *scope.job;
    scope.ended = run.end;
    if (!run.end && run.labelled && scope.newest > run.last_seen + 3 * scope.interval + 10s)
      scope.ended = run.last_seen;
    // What its hosts did before and after was other jobs' work. A log may have been shipped only from its
    // middle.
    const Time start = run.start - (run.scheduled_start || run.labelled ? 0s : kBeforeStart);
    if (!window)
      scope.window = {std::max(std::min(scope.ended.value_or(scope.newest), scope.newest) - kLookBack,
                               std::min(start, scope.newest)),
                      scope.ended.value_or(Interval{}.to) + scope.interval + 1s};
    // A host that died with the job is seen only as the others' readings go on. The record tells the engine
    // that those are not the job's work.
    if (!window && run.end && run.scheduled_start) scope.window.to += kSilenceShows + scope.interval;
  }
  scope.thinning = {kNewestSamples, std::max<Duration>(30s, window ? window->Length() / kOlderSamples : 0s)};
  if (!scope.glanced.empty()) ThinFurther(scope);
}

}  // namespace

void AddSpellings(const Device& device, std::set<std::string>& keys) {
  keys.insert(device.key);
  keys.insert(device.spellings.begin(), device.spellings.end());
}

Scope ScopeOfJob(const FleetIndex& fleet, const JobRun& run, const std::vector<std::string>& suspects,
                 std::optional<Interval> window, Time now, Look look) {
  Scope scope{.job = run};
  const Devices flagged = FindAll(fleet, suspects);
  Choice members;
  for (const std::string& key : run.HostsToRead()) members.Add(fleet.devices.Find(key));
  Choice suspected;
  Devices bystanders;
  for (const Device* const device : flagged) {
    if (members.Has(device)) {
      suspected.Add(device);
    } else if (bystanders.size() < kPeers && !fleet.IsSwitch(*device)) {
      bystanders.push_back(device);
    }
  }
  const Choice in_full = HostsToReadInFull(members.devices, suspected, look);
  for (const Device* const host : members.devices) {
    AddSpellings(*host, scope.hosts);
    if (in_full.Has(host)) {
      AddSpellings(*host, scope.devices);
    } else {
      scope.glanced.insert(host->key);
      LeaveOut(*host, now, scope);
    }
  }
  if (!scope.glanced.empty())
    scope.left_out = fmt::format(
        "the metrics of only {} of the job's {} hosts were read in full: the flagged ones, and those that "
        "differ most from the rest; ",
        in_full.devices.size(), members.devices.size());
  const std::size_t without_switches = scope.devices.size();
  AddSwitches(fleet, in_full.devices, flagged, look, now, scope);
  // A bystander's trouble may show on a switch port that could be the job's, and it alone can claim that.
  if (look == Look::kThorough || scope.devices.size() > without_switches) {
    for (const Device* const device : bystanders) AddSpellings(*device, scope.devices);
  }
  AddNamesakes(fleet, scope);
  SetWindow(in_full.devices, window, now, scope);
  if (scope.ended || scope.window.to < scope.newest) scope.rest_compared = false;
  return scope;
}

Scope ScopeOfDevices(const FleetIndex& fleet, const std::vector<std::string>& suspects,
                     std::optional<Interval> window, Time now, Look look) {
  const Devices flagged = FindAll(fleet, suspects);
  Scope scope;
  Choice hosts;
  const auto add_peer = [&](const Device* host) {
    if (host != nullptr && hosts.devices.size() < kPeers && host->last_busy != Time() &&
        host->last_busy > host->newest - kLookBack && !fleet.RunsJob(*host))
      hosts.Add(host);
  };
  for (const Device* const device : flagged) {
    if (!fleet.IsSwitch(*device)) hosts.Add(device);
  }
  if (flagged.size() <= kFewHostsRead) look = Look::kThorough;
  if (const std::size_t most = look == Look::kRoutine ? kFewHostsRead : kMostHostsRead;
      hosts.devices.size() > most) {
    scope.left_out = fmt::format("only {} of {} flagged hosts were read; ", most, hosts.devices.size());
    scope.rest_compared = false;
    hosts.devices.resize(most);
  }
  for (const Device* const device : flagged) {
    for (const std::string& key : device->neighbours) add_peer(fleet.devices.Find(key));
  }
  std::ranges::for_each(fleet.devices.Roots(), add_peer);
  for (const Device* const host : hosts.devices) AddSpellings(*host, scope.hosts);
  scope.devices = scope.hosts;
  AddSwitches(fleet, hosts.devices, flagged, look, now, scope);
  AddNamesakes(fleet, scope);
  SetWindow(hosts.devices.empty() ? flagged : hosts.devices, window, now, scope);
  if (look == Look::kRoutine) ThinFurther(scope);
  return scope;
}

void NarrowToCharts(const FleetIndex& fleet, Scope& scope) {
  if (scope.glanced.empty()) return;
  std::erase_if(scope.devices, [&](const std::string& key) {
    const Device* const device = fleet.devices.Find(key);
    return device != nullptr && fleet.IsSwitch(*device);
  });
  // Else only their labels name its other hosts.
  if (scope.job && scope.job->scheduled_start) scope.sampled = scope.devices;
}

void NarrowToDevice(const FleetIndex& fleet, const std::string& key, Scope& scope) {
  const Device* const own = fleet.devices.Find(key);
  if (scope.glanced.empty() || own == nullptr) return;
  // Its peers are of its own kind.
  Choice sampled;
  sampled.Add(own);
  for (const Device* const device : FindAll(fleet, {scope.devices.begin(), scope.devices.end()})) {
    if (sampled.devices.size() <= kPeers && fleet.IsSwitch(*device) == fleet.IsSwitch(*own))
      sampled.Add(device);
  }
  scope.glanced.clear();
  scope.devices.clear();
  for (const Device* const device : sampled.devices) AddSpellings(*device, scope.devices);
  for (const Device* const device : FindAll(fleet, {own->neighbours.begin(), own->neighbours.end()}))
    AddSpellings(*device, scope.devices);
  AddNamesakes(fleet, scope);
  scope.placed = scope.devices;
}

Scope ScopeOfFleet(const FleetIndex& fleet, const ServerConfig& config, const Interval& window, Time now) {
  Scope scope{.expected = ExpectedHosts(fleet, config, now)};
  const Devices devices = fleet.devices.Roots();
  for (const Device* const device : devices) {
    if (!device->left || *device->left > window.to) AddSpellings(*device, scope.devices);
  }
  scope.hosts = scope.devices;
  for (const auto& [id, run] : fleet.attempts.all()) {
    if (run->start <= window.to && run->RunsAt(window.from)) scope.other_jobs.push_back(*run);
  }
  SetWindow(devices, window, now, scope);
  scope.survey = devices.size() > 2 * kMostHostsRead;
  if (scope.survey) scope.thinning = {4, window.Length() / 8 + 1s};
  return scope;
}

}  // namespace walkdown::inline live
