// CPU, interrupts, memory, NUMA and pressure, from /proc and /sys.
#include <fmt/format.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/registry.h"

/// @collectors `host`
/// It reads CPU, steal, interrupts, memory, NUMA and pressure. It is tested on the kernel, against
/// node_exporter.

namespace walkdown::inline collect {
namespace {

constexpr Family kCpu{"walkdown_host_cpu_seconds_total", "Time of all CPUs together, by mode"};
constexpr Family kCpus{"walkdown_host_cpus", "CPUs that are online"};
constexpr Family kInterrupts{"walkdown_host_interrupts_total", "Hardware interrupts"};
constexpr Family kSoftInterrupts{"walkdown_host_soft_interrupts_total", "Software interrupts"};
constexpr Family kSwitches{"walkdown_host_context_switches_total", "Context switches"};
constexpr Family kMemorySize{"walkdown_host_memory_size_bytes", "All memory"};
constexpr Family kMemoryAvailable{"walkdown_host_memory_available_bytes",
                                  "Memory that is available without swapping"};
constexpr Family kMemoryWaiting{"walkdown_host_memory_waiting_seconds_total",
                                "Time in which a task waited for memory"};
constexpr Family kMajorFaults{"walkdown_host_major_page_faults_total", "Page faults that needed a read"};
constexpr Family kNumaSize{"walkdown_numa_memory_size_bytes", "All the memory of one NUMA node"};
constexpr Family kNumaFree{"walkdown_numa_memory_free_bytes", "Its free memory"};
constexpr Family kNumaMisses{"walkdown_numa_misses_total",
                             "Pages that it gave although another node was preferred"};

constexpr auto kModes =
    std::to_array<std::string_view>({"user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"});

class HostCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    TRY_ASSIGN(const std::string_view stat, fs().Poll("proc/stat"));
    ReadStat(stat, out);
    const std::string_view memory = Poll("proc/meminfo", out);
    out.Add(kMemorySize, host_, NumberAfter(memory, "MemTotal:"), 1024);
    out.Add(kMemoryAvailable, host_, NumberAfter(memory, "MemAvailable:"), 1024);
    const std::string_view paging = Poll("proc/vmstat", out);
    out.Add(Signal::kOomKills, host_, NumberAfter(paging, "oom_kill "));
    out.Add(kMajorFaults, host_, NumberAfter(paging, "pgmajfault "));
    // The first line is "some": at least one task waited.
    out.Add(Signal::kCpuPressure, host_, NumberAfter(Poll("proc/pressure/cpu", out), "total="), 1e-6);
    out.Add(Signal::kIoPressure, host_, NumberAfter(Poll("proc/pressure/io", out), "total="), 1e-6);
    out.Add(kMemoryWaiting, host_, NumberAfter(Poll("proc/pressure/memory", out), "total="), 1e-6);
    ReadNuma(out);
    return {};
  }

 private:
  std::string_view Poll(const std::string& path, CollectorOutput& out) {
    return out.Checked(fs().Poll(path)).value_or("");
  }

  void ReadStat(std::string_view stat, CollectorOutput& out) const {
    const auto ticks = static_cast<double>(::sysconf(_SC_CLK_TCK));
    double cpus = 0;
    for (std::size_t at = stat.find("\ncpu"); at != std::string_view::npos; at = stat.find("\ncpu", at + 1))
      ++cpus;
    const std::vector<std::string_view> times = Words(Before(After(stat, "cpu "), "\n"));
    for (std::size_t i = 0; i < std::min(times.size(), kModes.size()); ++i)
      out.Add(kCpu, host_.With("mode", kModes.at(i)), ParseDouble(times[i]), 1 / ticks);
    // Of the average CPU, so that its rate is a share.
    if (times.size() >= kModes.size() && cpus > 0)
      out.Add(Signal::kCpuSteal, host_, ParseDouble(times[kModes.size() - 1]), 1 / ticks / cpus);
    out.Add(kCpus, host_, cpus);
    out.Add(kInterrupts, host_, NumberAfter(stat, "intr "));
    out.Add(kSoftInterrupts, host_, NumberAfter(stat, "softirq "));
    out.Add(kSwitches, host_, NumberAfter(stat, "ctxt "));
    out.Add(Signal::kBootTime, host_, NumberAfter(stat, "btime "));
  }

  void ReadNuma(CollectorOutput& out) {
    if (discovery_.IsDue(machine().steady())) {
      nodes_ = fs().Names("sys/devices/system/node");
      std::erase_if(nodes_, [](const std::string& name) { return !name.starts_with("node"); });
      out.facts = {.attributes = {{{}, Trait::kProperty, fs().Text("proc/sys/kernel/osrelease"), "kernel"}}};
    }
    for (const std::string& node : nodes_) {
      const LabelSet labels = host_.With("numa_node", After(node, "node"));
      const std::string_view memory = Poll(fmt::format("sys/devices/system/node/{}/meminfo", node), out);
      out.Add(kNumaSize, labels, NumberAfter(memory, "MemTotal:"), 1024);
      out.Add(kNumaFree, labels, NumberAfter(memory, "MemFree:"), 1024);
      out.Add(kNumaMisses, labels,
              NumberAfter(Poll(fmt::format("sys/devices/system/node/{}/numastat", node), out), "numa_miss "));
    }
  }

  LabelSet host_;
  Every discovery_{10min};
  std::vector<std::string> nodes_;
};

}  // namespace

constexpr CollectorInfo kHostCollector{.name = "host", .make = MakeCollector<HostCollector>};

}  // namespace walkdown::inline collect
