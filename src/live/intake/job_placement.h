#pragma once

#include <string>

#include "live/fleet/fleet.h"

namespace walkdown::inline live {

// Whether the scheduler has placed the job on other hosts. A process can put any job's id in its environment,
// so one on this host is then not the job's.
bool RunsElsewhere(const FleetIndex& fleet, const std::string& job, const std::string& host, Time time);

// The run that a host's output is of, when it names no job. Jobs with no name are one, unless the ranks in
// their NCCL logs show them to be several.
std::shared_ptr<JobRun> RunOfUnnamedOutput(FleetIndex& fleet, const Observations& output,
                                           const std::string& host, Time time);

}  // namespace walkdown::inline live
