#pragma once

#include <optional>
#include <string>
#include <vector>

#include "live/fleet/fleet.h"
#include "store/record_store.h"

// Decides under what each observation is stored, and tells the fleet what it says of hosts, switches and
// jobs.
namespace walkdown::inline live {

inline std::string DeviceTag(const std::string& key) { return "device " + key; }
inline std::string JobTag(const std::string& id) { return "job " + id; }
// For what a job's processes on a host said without naming their job.
inline std::string WorkTag(const std::string& host) { return "work " + host; }

struct Filed {
  std::vector<Record> records;
  std::vector<Flag> flags;  // To raise once the records are stored.
};

struct Arrival {
  std::string host;  // Where it came from, if that is known.
  Time time;         // What it is about, as near as can be told.
  Time now;
  TimeZone zone;
  bool zone_is_known = false;
};

// The source must hold no dated series, and no reference without its device.
void FileSource(Observations source, const Arrival& arrival, FleetIndex& fleet, Filed& into);

bool IsOnDevice(const PartRef& ref);

}  // namespace walkdown::inline live
