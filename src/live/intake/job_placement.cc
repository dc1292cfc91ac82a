#include "live/intake/job_placement.h"

#include <algorithm>

namespace walkdown::inline live {
namespace {

// The largest communicator in a piece of a log.
struct LoggedRanks {
  explicit LoggedRanks(const Observations& output) {
    for (const auto& member : output.memberships) world = std::max(world, member.detail.size);
    for (const auto& member : output.memberships) {
      if (member.detail.size == world) ranks.insert(member.detail.rank);
    }
  }

  // Whether it has a communicator of this size, in which no other host has one of these ranks.
  bool Fit(const JobRun& run, const std::string& host) const {
    return run.world == world && std::ranges::none_of(run.lowest_ranks, [&](const auto& other) {
             return other.first != host && ranks.contains(other.second);
           });
  }

  int world = 0;
  std::set<int> ranks;
};

std::shared_ptr<JobRun> RunWithRanks(FleetIndex& fleet, const std::shared_ptr<JobRun>& usual,
                                     const LoggedRanks& logged, const std::string& host, Time time) {
  // The others are its tensor, pipeline and data groups.
  if (logged.Fit(*usual, host) || (logged.world < usual->world && usual->lowest_ranks.contains(host)))
    return usual;
  for (const auto& [id, run] : fleet.attempts.all()) {
    if (run->IsUnnamed() && run->RunsAt(time) && logged.Fit(*run, host)) return run;
  }
  if (usual->lowest_ranks.size() == usual->lowest_ranks.count(host)) return usual;
  return fleet.attempts.Run(std::string(kUnnamedJob) + "@" + host, time);
}

}  // namespace

std::shared_ptr<JobRun> RunOfUnnamedOutput(FleetIndex& fleet, const Observations& output,
                                           const std::string& host, Time time) {
  std::shared_ptr<JobRun> run;
  if (const Device* const device = fleet.devices.Find(host)) {
    if (const auto runs = fleet.attempts.JobsOn(*device, time); !runs.empty()) run = runs.front();
  }
  if (!run) run = fleet.attempts.Run(std::string(kUnnamedJob), time);
  const LoggedRanks logged(output);
  if (!run->IsUnnamed() || logged.ranks.empty() || host.empty()) return run;
  run = RunWithRanks(fleet, run, logged, host, time);
  if (logged.world < run->world) return run;
  if (std::exchange(run->world, logged.world) < logged.world) run->lowest_ranks.clear();
  int& lowest = run->lowest_ranks.try_emplace(host, *logged.ranks.begin()).first->second;
  lowest = std::min(lowest, *logged.ranks.begin());
  fleet.attempts.Changed(*run);
  return run;
}

bool RunsElsewhere(const FleetIndex& fleet, const std::string& job, const std::string& host, Time time) {
  const std::shared_ptr<JobRun> run = fleet.attempts.Find(job);
  if (host.empty() || !run || !run->scheduled_start || !run->GoesOnAt(time) || run->hosts.contains(host))
    return false;
  const Device* const own = fleet.devices.Find(host);
  std::size_t heard = 0;
  for (const std::string& key : run->hosts) {
    const Device* const device = fleet.devices.Find(key);
    if (device != nullptr && device == own) return false;
    heard += device != nullptr && device->newest != Time() ? 1U : 0U;
  }
  // Slurm's names for its nodes need not be the hosts' own. The job then has each host under two names, of
  // which only one is ever heard from.
  return 2 * heard > run->hosts.size();
}

}  // namespace walkdown::inline live
