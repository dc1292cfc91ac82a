#pragma once

#include <string>
#include <string_view>

#include "model/observations/observations.h"

// A job can print anything, so its output says only how the job itself fares.
namespace walkdown::inline model {

inline constexpr std::string_view kJobLogFormat = "job-log";

bool IsJobsOutput(const SourceReport& source);

// Whether a log's path is one that only a host's kernel or services write. A bare name counts too, since
// shippers often give no more.
bool IsNamedAsHostLog(std::string_view path);

// Drops what a job cannot know: hosts' events and readings, wiring, names, and the scheduler's records.
void KeepWhatAJobKnows(Observations& source);

}  // namespace walkdown::inline model
