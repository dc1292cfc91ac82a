#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "process/command.h"

namespace walkdown::inline schedulers {

// What Slurm knows of where a job wrote its output.
struct SlurmLogPlace {
  unsigned user = 0;
  std::string folder;              // Its working folder.
  std::string task;                // "4471_3" for an array's task.
  std::vector<std::string> paths;  // Empty when Slurm does not say.
  std::optional<Time> end;
};

struct SlurmAccounts {
  std::string table;                          // As `sacct -P` prints it, with times in UTC.
  std::map<std::string, SlurmLogPlace> logs;  // By the job's number.
};

// Every attempt that the caller may see. It needs no root.
Result<SlurmAccounts> AskSlurmAccounts(const CommandRunner& run, const Interval& window);

}  // namespace walkdown::inline schedulers
