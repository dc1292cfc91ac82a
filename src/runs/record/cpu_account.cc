#include "runs/record/cpu_account.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace walkdown::inline runs {
namespace {

constexpr const char* kBusy = "busy";
constexpr const char* kOwn = "own";
constexpr const char* kPressure = "pressure";
// Bounds the work of one look.
constexpr std::size_t kMostThreads = 4096;

// In a container, its own cgroup is the root of what is mounted.
std::string CpuStatOf(HostFs& fs) {
  const std::string table = fs.Text("proc/self/cgroup");
  std::string found = "sys/fs/cgroup/cpu.stat";
  for (const std::string_view line : Split(table, '\n')) {
    const std::string_view controllers = Before(After(line, ":"), ":");
    if (controllers != "cpu" && controllers != "cpu,cpuacct" && !controllers.empty()) continue;
    for (const std::string_view own : {std::string_view(), After(After(line, ":"), ":")}) {
      if (const std::string path = fmt::format("sys/fs/cgroup/{}{}/cpu.stat", controllers, own);
          fs.Exists(path))
        found = path;
    }
  }
  return found;
}

}  // namespace

CpuAccount::CpuAccount(int command_pid)
    : command_pid_(command_pid), cpu_stat_(CpuStatOf(fs_)), first_(ReadHost()) {}

CpuAccount::Counters CpuAccount::ReadHost() {
  Counters counters;
  const auto add = [&](const char* name, std::optional<double> value, double scale) {
    if (value) counters[name] = *value * scale;
  };
  const std::string stat = fs_.Text("proc/stat");
  const auto tick = 1 / static_cast<double>(::sysconf(_SC_CLK_TCK));
  // user, nice, system, idle, iowait, irq, softirq, steal
  if (const std::vector<std::string_view> modes = Words(Before(After(stat, "cpu "), "\n"));
      modes.size() >= 8) {
    for (const std::size_t busy : {0U, 1U, 2U})
      counters[kBusy] += ParseDouble(modes[busy]).value_or(0) * tick;
    add(condition::kSteal, ParseDouble(modes[7]),
        tick / static_cast<double>(::sysconf(_SC_NPROCESSORS_ONLN)));
  }
  add(kPressure, NumberAfter(fs_.Text("proc/pressure/cpu"), "total="), 1e-6);
  add(condition::kIoWait, NumberAfter(fs_.Text("proc/pressure/io"), "total="), 1e-6);
  const std::string limited = fs_.Text(cpu_stat_);
  add(condition::kCpuLimited, NumberAfter(limited, "throttled_usec "), 1e-6);
  add(condition::kCpuLimited, NumberAfter(limited, "throttled_time "), 1e-9);
  timespec own{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
  counters[kOwn] = static_cast<double>(own.tv_sec) + static_cast<double>(own.tv_nsec) / 1e9;
  return counters;
}

void CpuAccount::Sample() {
  std::vector<int> waiting{command_pid_};
  for (std::size_t looked = 0; !waiting.empty() && looked < kMostThreads;) {
    const int pid = waiting.back();
    waiting.pop_back();
    pids_.insert(pid);
    // A parent's count takes in those of the children that it has reaped, so only the command's own is
    // summed.
    const std::string io = pid == command_pid_ ? fs_.Text(fmt::format("proc/{}/io", pid)) : "";
    if (!io.empty())
      io_bytes_ = NumberAfter(io, "read_bytes:").value_or(0) + NumberAfter(io, "write_bytes:").value_or(0);
    for (const std::string& thread : fs_.Names(fmt::format("proc/{}/task", pid))) {
      ++looked;
      const std::string folder = fmt::format("proc/{}/task/{}/", pid, thread);
      const std::string times = fs_.Text(folder + "schedstat");
      if (const std::vector<std::string_view> cells = Words(times); cells.size() == 3)
        threads_[ParseInt(thread).value_or(0)] = {ParseDouble(cells[0]).value_or(0) / 1e9,
                                                  ParseDouble(cells[1]).value_or(0) / 1e9};
      const std::string children = fs_.Text(folder + "children");
      for (const std::string_view child : Words(children)) waiting.push_back(ParseInt(child).value_or(0));
    }
  }
}

void CpuAccount::WriteTo(TestRun& run, const std::optional<CommandEnd>& ending) {
  if (ending && ending->cpu_wait_seconds >= 0)
    threads_[command_pid_] = {ending->first_thread_cpu_seconds, ending->cpu_wait_seconds};
  Thread seen;
  for (const auto& [id, thread] : threads_)
    seen = {seen.cpu_seconds + thread.cpu_seconds, seen.wait_seconds + thread.wait_seconds};
  Counters rises = ReadHost();
  std::erase_if(rises, [&](const auto& counter) { return !first_.contains(counter.first); });
  for (auto& [name, value] : rises) value = std::max(value - first_[name], 0.0);

  const double cpu = ending ? ending->cpu_seconds : seen.cpu_seconds;
  run.conditions[condition::kCpu] = cpu;
  run.conditions[condition::kIoBytes] = ending ? ending->io_bytes : io_bytes_;
  for (const char* const name : {condition::kSteal, condition::kIoWait, condition::kCpuLimited}) {
    if (rises.contains(name)) run.conditions[name] = rises[name];
  }
  if (rises.contains(kBusy))
    run.conditions[condition::kOthersCpu] = std::max(rises[kBusy] - rises[kOwn] - cpu, 0.0);
  // A thread's last second is missed, and so is a process that lived between two looks. Where that is most of
  // the work, the host's waiting stands in.
  if (seen.cpu_seconds > cpu / 2 ||
      (!threads_.empty() && !rises.contains(kPressure) && cpu < run.seconds / 10)) {
    run.conditions[condition::kCpuWait] =
        seen.wait_seconds * std::max(cpu / std::max(seen.cpu_seconds, 1e-9), 1.0);
  } else if (rises.contains(kPressure)) {
    run.conditions[condition::kCpuWait] = rises[kPressure];
  }
}

}  // namespace walkdown::inline runs
