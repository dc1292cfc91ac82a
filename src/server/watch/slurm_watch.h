#pragma once

#include <map>
#include <optional>
#include <string>

#include "collect/log_tail.h"
#include "live/monitor.h"
#include "process/command.h"

namespace walkdown::inline server {

// Learns jobs and their endings from squeue and scontrol, and follows the logs that this host can read. It
// changes nothing in Slurm. One thread calls Poll.
class SlurmWatch {
 public:
  explicit SlurmWatch(Monitor& monitor, CommandRunner run = RunCommand)
      : monitor_(monitor), run_(std::move(run)) {}

  // It does nothing where there is no squeue.
  Result<void> Poll(Time now);

 private:
  struct Row;
  struct Known {
    std::string row;
    Time told;
    std::optional<TailedLog> log;
  };

  Result<std::string> Ask(std::vector<std::string> command) const;
  Result<Known> Learn(const Row& row, Time now);
  Result<void> ReadLogs(Time now);

  Monitor& monitor_;
  CommandRunner run_;
  std::map<std::string, Known> jobs_;
  bool allocates_gpus_ = false;  // A job has been seen with GPUs of its own.
  std::optional<LogTails> tails_;
  std::string checkpoint_;
};

}  // namespace walkdown::inline server
