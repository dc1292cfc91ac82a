// The verdict of a job that has ended, from the files in its owner's folders.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/results.h"
#include "hooks/advice.h"
#include "hooks/slurm_job.h"

namespace walkdown::inline hooks {

// What of a node's check bears on a job and may be shown to its owner: no line of the kernel's log but those
// about parts.
std::vector<Observations> ForJobsOwner(const ResultFiles& files);

// Every function that takes one reads and writes with the rights of the job's user.
struct JobFiles {
  HookedJob job;
  std::vector<std::string> logs;
};

// Leaves a faulty node's results beside the job's output, for the node that judges the job.
Result<void> LeaveResults(const JobFiles& files, const std::string& node,
                          const std::vector<Observations>& results);

// Whether this attempt has been judged.
bool HasVerdictFile(const JobFiles& files);

struct JobVerdict {
  std::string answer;  // Its five lines.
  Advice advice;
  bool read_log = false;
  Result<void> written;
};

// Writes the answer beside the output. `known` is what there is besides the job's own files.
Result<JobVerdict> JudgeJob(const JobFiles& files, const std::string& nodes, std::vector<Observations> known,
                            Time now);

}  // namespace walkdown::inline hooks
