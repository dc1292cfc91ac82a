#include "live/fleet/fleet_views.h"

#include <algorithm>

namespace walkdown::inline live {
namespace {

DeviceSpellings SpellingsOf(const FleetIndex& fleet, const Device& device) {
  DeviceSpellings all{device.key, fleet.IsSwitch(device), device.newest, device.spellings, device.addresses};
  all.spellings.insert(device.key);
  return all;
}

}  // namespace

std::vector<std::string> ExpectedHosts(const FleetIndex& fleet, const ServerConfig& config, Time now) {
  std::set<std::string> hosts;
  const auto expect = [&](const std::string& key) {
    const Device* const host = fleet.devices.Find(key);
    const bool away =
        host != nullptr && (host->left || (host->IsPlannedAt(now) && !host->HeardAt(host->newest_gpu, now)));
    if (!away) hosts.insert(host == nullptr ? key : host->key);
  };
  for (const std::string& name : config.expected_hosts) expect(fleet.devices.KeyOf(name));
  for (const Device* const host : fleet.devices.Roots()) {
    const bool remembered =
        host->newest_gpu == Time() ? host->expected : now - host->newest_gpu < config.forget_after;
    if (remembered) expect(host->key);
  }
  for (const auto& [id, run] : fleet.attempts.all()) {
    if (run->RunsAt(now)) std::ranges::for_each(run->hosts, expect);
  }
  return {hosts.begin(), hosts.end()};
}

std::map<std::string, HostStatus> HostsOf(const Fleet& fleet, const ServerConfig& config, Time now) {
  const auto index = fleet.Read();
  std::map<std::string, HostStatus> hosts;
  for (const std::string& key : ExpectedHosts(*index, config, now)) hosts[key].expected = true;
  for (const Device* const host : index->devices.Roots()) {
    if (!hosts.contains(host->key) && (host->newest_gpu == Time() || !host->IsPlannedAt(now))) continue;
    HostStatus& status = hosts[host->key];
    status.heard = host->HeardAt(host->newest_gpu, now);
    if (host->newest_gpu != Time()) status.newest_gpu = host->newest_gpu;
    status.clock_ahead = host->clock_ahead;
    if (host->boot_time > 0)
      status.booted = FromUnixSeconds(host->boot_time) - host->clock_ahead.value_or(0s);
    if (host->IsPlannedAt(now)) status.planned_by = host->planned_by;
    for (const std::string& key : host->neighbours) {
      if (const Device* const neighbour = index->devices.Find(key)) status.neighbours.insert(neighbour->key);
    }
  }
  return hosts;
}

std::vector<GpuStatus> GpusOf(const Fleet& fleet, Time now) {
  const auto index = fleet.Read();
  std::vector<GpuStatus> gpus;
  for (const auto& [key, reading] : index->board.readings())
    gpus.push_back({DeviceIndex::Root(*reading.host).key, key.second, reading.state, reading.IsFresh(now)});
  return gpus;
}

std::vector<JobStatus> JobsOf(const Fleet& fleet, Time now) {
  const auto index = fleet.Read();
  std::vector<JobStatus> jobs;
  for (const auto& [id, run] : index->attempts.all()) {
    JobStatus& job = jobs.emplace_back(JobStatus{id, run->ci_run, run->start, run->RunsAt(now)});
    for (const std::string& key : run->hosts) {
      const Device* const host = index->devices.Find(key);
      job.hosts.push_back(host == nullptr ? key : host->key);
    }
  }
  return jobs;
}

std::vector<DeviceSpellings> DevicesOf(const Fleet& fleet) {
  const auto index = fleet.Read();
  std::vector<DeviceSpellings> devices;
  for (const Device* const device : index->devices.Roots()) devices.push_back(SpellingsOf(*index, *device));
  return devices;
}

std::optional<DeviceSpellings> DeviceNamed(const Fleet& fleet, std::string_view name) {
  const auto index = fleet.Read();
  const Device* const device = index->devices.Find(name);
  return device == nullptr ? std::nullopt : std::optional(SpellingsOf(*index, *device));
}

std::string KeyOfDevice(const Fleet& fleet, std::string_view name) {
  const auto index = fleet.Read();
  const Device* const device = index->devices.Find(name);
  return device == nullptr ? DeviceKey(name) : device->key;
}

std::string FirstHostOf(const Fleet& fleet, const std::string& job) {
  const auto index = fleet.Read();
  const std::shared_ptr<JobRun> run = index->attempts.Find(job);
  return run && !run->hosts.empty() ? *run->hosts.begin() : "";
}

std::vector<FleetLoad> LoadsAt(const Fleet& fleet, const std::vector<Time>& times) {
  const auto index = fleet.Read();
  const std::map<Time, FleetLoad>& history = index->board.history();
  std::vector<FleetLoad> loads;
  for (const Time time : times) {
    const auto load = history.find(time);
    loads.push_back(load == history.end() ? FleetLoad() : load->second);
  }
  return loads;
}

bool IsDetailWanted(const Fleet& fleet, std::string_view host, Time now) {
  const auto index = fleet.Read();
  const Device* const device = index->devices.Find(host);
  return device != nullptr && device->detail_until > now;
}

}  // namespace walkdown::inline live
