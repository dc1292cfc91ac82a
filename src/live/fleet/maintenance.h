#pragma once

#include <set>
#include <string>
#include <vector>

#include "live/fleet/fleet.h"

// Tells the fleet that hosts are away on purpose, so that their silence opens no incident.
namespace walkdown::inline live {

struct Maintenance {
  std::string owner;
  Time until;
  bool leaving = false;  // For good.
};

// All or none, and stored before it returns.
Result<void> PlanMaintenance(Fleet& fleet, StateStore& state, const std::vector<std::string>& hosts,
                             const Maintenance& plan, Time now);
// Begins, extends or ends the owner's maintenance, and leaves anyone else's as it is.
void KeepOwnMaintenance(Fleet& fleet, const std::string& host, const Maintenance& plan, Time now);
// Slurm lists these as maintenance, which they are not.
void NoteCordonedHosts(Fleet& fleet, std::set<std::string> hosts);

}  // namespace walkdown::inline live
