#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/server_config.h"
#include "live/fleet/fleet.h"

// What the fleet is like now, as values, so that no write waits while they are used.
namespace walkdown::inline live {

struct HostStatus {
  bool expected = false;  // It should have GPU telemetry now. Any other is away as planned.
  bool heard = false;
  std::optional<Time> newest_gpu;
  std::optional<Duration> clock_ahead;
  std::optional<Time> booted;
  std::optional<std::string> planned_by;  // While it is in maintenance.
  std::set<std::string> neighbours;
};

struct GpuStatus {
  std::string host;
  std::string name;  // As GpuBoard has it.
  GpuGauges state;
  bool fresh = false;
};

struct JobStatus {
  std::string id;
  std::string ci_run;
  Time start;
  bool running = false;
  std::vector<std::string> hosts;
};

struct DeviceSpellings {
  std::string key;
  bool is_switch = false;
  Time newest;
  std::set<std::string> spellings;  // The keys under which its data is filed, with its own.
  std::set<std::string> addresses;
};

// The hosts that should have GPU telemetry now.
std::vector<std::string> ExpectedHosts(const FleetIndex& fleet, const ServerConfig& config, Time now);
std::map<std::string, HostStatus> HostsOf(const Fleet& fleet, const ServerConfig& config, Time now);
std::vector<GpuStatus> GpusOf(const Fleet& fleet, Time now);
std::vector<JobStatus> JobsOf(const Fleet& fleet, Time now);
std::vector<DeviceSpellings> DevicesOf(const Fleet& fleet);
// Empty when the server has no data on it.
std::optional<DeviceSpellings> DeviceNamed(const Fleet& fleet, std::string_view name);
// The key of the device that goes by the name, also when there is none yet.
std::string KeyOfDevice(const Fleet& fleet, std::string_view name);
// Empty for a job with none.
std::string FirstHostOf(const Fleet& fleet, const std::string& job);
std::vector<FleetLoad> LoadsAt(const Fleet& fleet, const std::vector<Time>& times);
// Whether its agent should send all of its samples.
bool IsDetailWanted(const Fleet& fleet, std::string_view host, Time now);

}  // namespace walkdown::inline live
