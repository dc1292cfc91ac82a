#include "wrap/core_speed.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>

#include "base/host_fs.h"
#include "base/text.h"

namespace walkdown {
namespace {

// Runs are compared by this, so it must never change. Each multiplication waits for the one before.
double TimeLoop() {
  constexpr int kRounds = 20'000;
  const auto began = std::chrono::steady_clock::now();
  std::uint64_t value = 3;
  for (int i = 0; i < kRounds; ++i) {
    value = value * value + 1;
    asm volatile("" : "+r"(value));
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

}  // namespace

void CoreSpeed::Probe(Duration stands_for) {
  // The 39th field is the CPU, counted here from the third.
  constexpr std::size_t kCpuField = 36;
  const std::string stat = HostFs("/").Text(fmt::format("proc/{}/stat", pid_));
  const std::vector<std::string_view> fields = Words(std::string_view(stat).substr(stat.rfind(')') + 1));
  const int cpu = fields.size() > kCpuField ? ParseInt(fields[kCpuField]).value_or(-1) : -1;
  cpu_set_t allowed{};
  cpu_set_t one{};
  if (cpu < 0 || cpu >= CPU_SETSIZE || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  CPU_SET(static_cast<std::size_t>(cpu), &one);
  ::sched_setaffinity(0, sizeof one, &one);
  // An interrupt spoils one try.
  sum_ += Seconds(stands_for) * std::ranges::min(std::array{TimeLoop(), TimeLoop(), TimeLoop()});
  weights_ += Seconds(stands_for);
  ::sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace walkdown
