#pragma once

#include <memory>
#include <set>
#include <span>
#include <vector>

#include "base/descriptor.h"
#include "profile/stacks.h"
#include "profile/symbols.h"

namespace walkdown::inline profile {

// Samples the stacks of user code with perf events. The kernel follows frame pointers, so code without them
// shows only the function that ran. It is for one thread.
class CpuProfiler {
 public:
  // A process of this user from its next exec, with all that it starts.
  static Result<std::unique_ptr<CpuProfiler>> OfCommand(int pid);
  // Processes that run already. It watches every CPU, which needs CAP_PERFMON.
  static Result<std::unique_ptr<CpuProfiler>> OfProcesses(std::set<int> pids);

  CpuProfiler() = default;
  CpuProfiler(const CpuProfiler&) = delete;
  CpuProfiler& operator=(const CpuProfiler&) = delete;
  ~CpuProfiler();

  // The kernel holds about two seconds of samples.
  void Drain();
  const Stacks& stacks() const { return stacks_; }

 private:
  struct Ring {
    Descriptor event;
    std::span<char> memory;
  };

  Result<void> Open(int pid);
  void Take(std::string_view record);
  void Count(int pid, std::string_view chain);

  std::vector<Ring> rings_;
  std::set<int> only_;
  AddressSpaces spaces_;
  Stacks stacks_;
  std::size_t bytes_ = 0;
};

}  // namespace walkdown::inline profile
