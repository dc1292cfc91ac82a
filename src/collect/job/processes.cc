// The processes that have a context, as they come and go.
#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "collect/job/process_context.h"
#include "collect/registry.h"

/// @collectors `processes`
/// Every 2 s it reads [the labels](metrics.md#the-agents-labels) of each process. It needs `CAP_SYS_PTRACE`
/// for other users' processes, and is tested on the kernel.
///
/// From Slurm 26.05, a job's cgroup does not hold its number. The agent then reads it from the title of the
/// step's `slurmstepd`, or else from the process's environment.

namespace walkdown::inline collect {
namespace {

// A new process may not have called exec yet, and an old number may have been given to another.
constexpr Duration kSecondLook = 1s;
constexpr Duration kLongestBetweenLooks = 2min;

class ProcessCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    const Duration steady = machine().steady();
    std::map<int, Known> living;
    bool changed = false;
    for (const std::string& name : fs().Names("proc")) {
      const std::optional<int> pid = ParseInt(name);
      if (!pid) continue;
      auto kept = known_.extract(*pid);
      Known& known = kept ? living.insert(std::move(kept)).position->second : living[*pid];
      if (steady >= known.next_look) changed |= Look(*pid, steady, known);
    }
    changed |= !known_.empty();
    known_ = std::move(living);
    if (changed) out.facts = Facts();
    if (known_.empty()) return Absent("/proc lists no process");
    return DeniedOnGpus(node);
  }

 private:
  struct Known {
    ProcessReading reading;
    Duration next_look{};
    Duration between_looks = kSecondLook;
  };

  bool Look(int pid, Duration steady, Known& known) {
    ProcessReading reading = ReadProcess(fs(), pid, config().environment);
    if (!reading.container_id.empty()) NameContainer(fs(), reading.container_id, reading.process.context);
    known.next_look = steady + known.between_looks;
    known.between_looks = std::min(known.between_looks * 4, kLongestBetweenLooks);
    std::swap(reading, known.reading);
    return reading.process != known.reading.process;
  }

  NodeFacts Facts() const {
    NodeFacts facts;
    for (const auto& [pid, known] : known_) {
      LocalProcess process = known.reading.process;
      facts.fabric_manager_runs |= process.name.starts_with("nv-fabricmanage");
      // A process that sets its title overwrites its environment.
      if (const auto parent = known_.find(process.parent);
          parent != known_.end() && !process.context.IsWork() && !process.name.empty() &&
          parent->second.reading.process.context.IsWork()) {
        process.context = parent->second.reading.process.context;
        process.context.rank.clear();
      }
      if (!process.context.empty()) facts.processes.push_back(std::move(process));
    }
    // A launcher has a number too, among the job's hosts.
    std::map<std::string, int> sizes;
    for (const LocalProcess& process : facts.processes) {
      int& size = sizes[process.context.Job()];
      size = std::max(size, process.ranks);
    }
    for (LocalProcess& process : facts.processes) {
      if (process.ranks < sizes[process.context.Job()]) process.context.rank.clear();
    }
    return facts;
  }

  Result<void> DeniedOnGpus(const NodeFacts& node) const {
    for (const LocalGpu& gpu : node.gpus) {
      for (const GpuUser& user : gpu.users.value_or(std::vector<GpuUser>())) {
        const auto known = known_.find(user.pid);
        if (known != known_.end() && known->second.reading.denied)
          return Failure(
              ErrorKind::kDenied,
              fmt::format("process {} holds a GPU, and its environment is another user's", user.pid));
      }
    }
    return {};
  }

  std::map<int, Known> known_;
};

}  // namespace

constexpr CollectorInfo kProcessCollector{
    .name = "processes", .make = MakeCollector<ProcessCollector>, .period = 2s, .watches = true};

}  // namespace walkdown::inline collect
