#pragma once

#include <map>
#include <string>

#include "resolve/resolver.h"
#include "resolve/source.h"

// Which of the jobs that the sources name is the one to explain.
namespace walkdown::inline resolve {

struct JobRecord {
  Source* source = nullptr;
  const Reported<JobDetail>* said = nullptr;

  // Ids get reused, so the newest start wins; of two views of one run, the one that saw it end.
  auto Preference() const {
    return std::pair(said->stamp.reading, EndingNamed(said->detail.state) != Ending::kNone);
  }
};

struct JobCandidate {
  bool has_log = false;
  std::vector<JobRecord> records;  // The preferred one is last.

  // One for each attempt, from the first.
  std::vector<JobRecord> Attempts() const;
  auto Preference() const {
    return std::pair(has_log, records.empty() ? std::pair(Time(), false) : records.back().Preference());
  }
};

using JobCandidates = std::map<std::string, JobCandidate>;

// From what the log says, or from Slurm's default name for it. Empty for any other source.
std::string JobOfLog(const Observations& source);
// Those that a scheduler or a log names. Adds them to the graph.
JobCandidates FindJobs(std::span<Source> sources, Graph& graph);
// Empty when no job has an id, or none ran on the focus.
Result<std::string> ChooseJob(const JobCandidates& jobs, const ResolveOptions& options, Evidence& evidence);

}  // namespace walkdown::inline resolve
