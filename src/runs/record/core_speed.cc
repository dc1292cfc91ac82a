#include "runs/record/core_speed.h"

#include <fmt/format.h>
#include <sched.h>

#include "base/host_fs.h"
#include "base/text.h"
#include "runs/record/reference_loads.h"

namespace walkdown::inline runs {

void CoreSpeed::OnItsCore(const std::function<void()>& work) const {
  cpu_set_t allowed{};
  cpu_set_t one{};
  if (cpu_ < 0 || cpu_ >= CPU_SETSIZE || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  CPU_SET(static_cast<std::size_t>(cpu_), &one);
  ::sched_setaffinity(0, sizeof one, &one);
  work();
  ::sched_setaffinity(0, sizeof allowed, &allowed);
}

void CoreSpeed::Probe(Duration stands_for, TestRun& run) {
  // The 39th field is the CPU, counted here from the third.
  constexpr std::size_t kCpuField = 36;
  const std::string stat = HostFs("/").Text(fmt::format("proc/{}/stat", pid_));
  const std::vector<std::string_view> fields = Words(std::string_view(stat).substr(stat.rfind(')') + 1));
  if (fields.size() <= kCpuField) return;
  cpu_ = ParseInt(fields[kCpuField]).value_or(-1);
  if (stands_for <= 0s) return;
  OnItsCore([&] {
    weights_ += Seconds(stands_for);
    const auto add = [&](const char* name, std::optional<double> seconds) {
      if (seconds) run.conditions[name] = (sums_[name] += Seconds(stands_for) * *seconds) / weights_;
    };
    add(condition::kCoreLoop, TimeCoreLoop());
    add(condition::kSharedCoreLoad, TimeSharedCoreLoad());
    add(condition::kMemoryLoad, TimeMemoryLoad());
  });
}

void CoreSpeed::ProbeCache(TestRun& run) const {
  OnItsCore([&] { run.conditions[condition::kCacheLoad] = TimeCacheLoad(); });
}

}  // namespace walkdown::inline runs
