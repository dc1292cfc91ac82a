// CPU, memory and pressure of each cgroup that holds a job's processes, in the unified hierarchy.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "collect/registry.h"
#include "model/observations/placement.h"

/// @collectors `cgroups`
/// Every 5 s it reads the CPU, throttling, memory and pressure of each job's cgroup. It needs cgroup v2, and
/// is tested on a made-up root.

namespace walkdown::inline collect {
namespace {

struct CgroupFile {
  std::string_view file;
  std::string_view key;
  double scale;
  Family family;
};

// Those of one file stand together.
constexpr auto kFiles = std::to_array<CgroupFile>({
    {"cpu.stat", "usage_usec ", 1e-6, {"walkdown_cgroup_cpu_seconds_total", "CPU time"}},
    {"cpu.stat",
     "throttled_usec ",
     1e-6,
     {"walkdown_cgroup_cpu_throttled_seconds_total", "Time that its CPU limit held it back"}},
    {"cpu.pressure",
     "total=",
     1e-6,
     {"walkdown_cgroup_cpu_waiting_seconds_total", "Time in which one of its tasks waited for a CPU"}},
    {"io.pressure",
     "total=",
     1e-6,
     {"walkdown_cgroup_io_waiting_seconds_total", "Time in which one of its tasks waited for I/O"}},
    {"memory.pressure",
     "total=",
     1e-6,
     {"walkdown_cgroup_memory_waiting_seconds_total", "Time in which one of its tasks waited for memory"}},
    {"memory.current", "", 1, {"walkdown_cgroup_memory_bytes", "Memory in use, with the page cache"}},
    {"memory.events",
     "oom_kill ",
     1,
     {"walkdown_cgroup_oom_kills_total", "Its processes that the kernel killed"}},
});

constexpr std::size_t kMostCgroups = 128;

bool HoldsGpu(const NodeFacts& node, int pid) {
  return std::ranges::any_of(node.gpus, [&](const LocalGpu& gpu) {
    return gpu.users && std::ranges::count(*gpu.users, pid, &GpuUser::pid) > 0;
  });
}

class CgroupCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    const std::string mount =
        fs().Exists("sys/fs/cgroup/cgroup.controllers") ? "sys/fs/cgroup" : "sys/fs/cgroup/unified";
    if (!fs().Exists(mount + "/cgroup.controllers")) return Absent("cgroup v2 is not mounted");
    std::map<std::string, std::vector<JobContext>> members;
    for (const LocalProcess& process : node.processes) {
      if (process.cgroup.size() > 1 && members.size() < kMostCgroups &&
          (process.context.IsWork() || HoldsGpu(node, process.pid)))
        members[process.cgroup].push_back(process.context);
    }
    for (const auto& [cgroup, contexts] : members) {
      const LabelSet labels = host_.With("cgroup", cgroup).With(Shared(contexts));
      std::string_view read;
      std::string_view text;
      for (const CgroupFile& entry : kFiles) {
        if (std::exchange(read, entry.file) != entry.file)
          text = out.Checked(fs().Read(fmt::format("{}{}/{}", mount, cgroup, entry.file))).value_or("");
        out.Add(entry.family, labels, NumberAfter(text, entry.key), entry.scale);
      }
    }
    return {};
  }

 private:
  LabelSet host_;
};

}  // namespace

constexpr CollectorInfo kCgroupCollector{
    .name = "cgroups", .make = MakeCollector<CgroupCollector>, .period = 5s};

}  // namespace walkdown::inline collect
