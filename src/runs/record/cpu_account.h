#pragma once

#include <map>
#include <set>
#include <string>

#include "base/host_fs.h"
#include "runs/record/supervisor.h"
#include "runs/test_run.h"

namespace walkdown::inline runs {

// What a command and its descendants used and waited for, and what the rest of the host used meanwhile.
class CpuAccount {
 public:
  // From now on.
  explicit CpuAccount(int command_pid);

  void Sample();
  // With the kernel's exact totals, once the command has ended.
  void WriteTo(TestRun& run, const std::optional<CommandEnd>& ending);
  // Every process that has been seen among them.
  const std::set<int>& pids() const { return pids_; }

 private:
  struct Thread {
    double cpu_seconds = 0;
    double wait_seconds = 0;
  };
  using Counters = std::map<std::string, double>;

  Counters ReadHost();

  int command_pid_;
  HostFs fs_{"/"};
  std::string cpu_stat_;  // Of its cgroup.
  Counters first_;
  std::set<int> pids_;
  std::map<int, Thread> threads_;
  double io_bytes_ = 0;
};

}  // namespace walkdown::inline runs
