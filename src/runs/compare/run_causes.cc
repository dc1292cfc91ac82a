#include "runs/compare/run_causes.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.h"
#include "diagnose/fact.h"
#include "model/catalogue/cause.h"

/// @rules When `compare` blames the machine
/// Each sign is measured against the baseline.
///
/// - `host.cpu`: the test waited for a CPU while others used it, or met steal, or met a cgroup's limit with
///   the same work. A core that takes longer over a fixed loop counts if the run would pass without that.
/// - `storage.slow`: the host waited for I/O while the test moved the same bytes and was off the CPU.
/// - `gpu.thermal` and `gpu.power`: the clock under load is lower, with a throttle reason.
/// - `nvlink.saturated`: its busiest link is nearly full, and the host's GPUs have a neighbour that is
///   usually not there.
/// - `rerun`: a good commit was at least half as bad, just before or after it on the same host.
/// - `flaky_gpu`: three or more failures gather on one UUID, by Fisher's test at 1%, and not only those of
///   one broken commit.
/// - Any other cause is the usual diagnosis of the run's own evidence, such as Xids, ECC errors or bad links.
///
/// Each run also times three reference loads on the test's core: arithmetic and uncached reads while the test
/// runs, and reads of 4 MiB of cache once it has ended. A load is slow when it is over its baseline by 5% and
/// by three deviations.
///
/// - A slow load that accounts for a quarter of the loss gives `inconclusive` and asks for a rerun, because
///   the test may have slowed the load itself.
/// - One that accounts for half gives `machine`, if this commit has done well before.
/// - A good commit that did well on the same host, between two slow runs of this commit, gives `code`
///   whatever the loads say.

namespace walkdown::inline runs {
namespace {

using namespace condition;

// A difference that accounts for less of a run than this is not told.
constexpr double kSlightest = 0.02;
// Another process that takes this much of a core may share the test's core, cache or memory bus.
constexpr double kBusyNeighbourCores = 0.25;
// Two threads on one core take at most about twice as long.
constexpr double kMostFromSharing = 1;
// The same work moves about the same bytes.
constexpr double kSameWork = 1.1;
// GPUs of one model under one load differ by about 3% in clock.
constexpr double kLowClock = 0.95;
constexpr double kThrottledShare = 0.2;
// A link carries bursts, so one whose mean is above this is full for much of the time.
constexpr double kSaturatedShare = 0.6;

// A reference load is slow beyond both this share, which is the least change of a figure, and this many of
// its own deviations.
constexpr double kSlowLoad = 0.05;
constexpr double kLoadDeviations = 3;

struct ReferenceLoad {
  const char* condition;
  std::string_view shared;
};

constexpr std::array kReferenceLoads{ReferenceLoad{kSharedCoreLoad, "its core"},
                                     ReferenceLoad{kMemoryLoad, "the memory bus"},
                                     ReferenceLoad{kCacheLoad, "the CPU's cache"}};

double ShareOnCpu(const Runs& baseline) {
  return std::min(UsualCondition(baseline, kCpu).value_or(0) / std::max(UsualSeconds(baseline), 1e-3), 1.0);
}

std::string Told(double seconds) { return FormatDuration(FromSeconds(seconds)); }

class Examiner {
 public:
  Examiner(const TestRun& run, const Runs& baseline)
      : run_(run), baseline_(baseline), usual_seconds_(std::max(UsualSeconds(baseline), 1e-3)) {}

  std::vector<RunCause> Take() {
    ExamineCpu();
    ExamineStorage();
    ExamineClocks();
    ExamineNvlinks();
    std::ranges::stable_sort(causes_, {},
                             [](const RunCause& cause) { return std::pair(cause.blame, -cause.slowdown); });
    return std::move(causes_);
  }

 private:
  double Now(const char* name) const { return run_.Condition(name).value_or(0); }
  double Usual(const char* name) const { return UsualCondition(baseline_, name).value_or(Now(name)); }
  double Rise(const char* name) const { return run_.Condition(name) ? Now(name) - Usual(name) : 0; }
  // Beyond what a longer run of the usual kind would have.
  double Excess(const char* name) const {
    return run_.Condition(name) ? Now(name) - Usual(name) * std::max(run_.seconds / usual_seconds_, 1.0) : 0;
  }
  std::string PartOf(const char* name) const {
    const auto part = run_.parts.find(name);
    return part == run_.parts.end() ? "host/" + run_.host : part->second;
  }
  void Add(Blame blame, CauseId cause, const char* where, double slowdown, std::string text) {
    if (slowdown >= kSlightest)
      causes_.push_back({blame, std::string(cause.name()), PartOf(where), std::move(text), slowdown});
  }

  void ExamineCpu() {
    Add(Blame::kMachine, "host.cpu"_cause, kSteal, Excess(kSteal) / usual_seconds_,
        fmt::format("the hypervisor stole {} from the average CPU; usually {}", Told(Now(kSteal)),
                    Told(Usual(kSteal))));
    // More work meets a limit sooner, and more threads wait for each other.
    const bool same_work = Now(kCpu) <= kSameWork * Usual(kCpu);
    Add(same_work ? Blame::kMachine : Blame::kDoubt, "host.cpu"_cause, kCpuLimited,
        Excess(kCpuLimited) / usual_seconds_,
        fmt::format("its cgroup's CPU limit held it back for {}; usually {}", Told(Now(kCpuLimited)),
                    Told(Usual(kCpuLimited))));
    const double threads = std::max(Usual(kCpu) / usual_seconds_, 1.0);
    const double more_work = std::max(Now(kCpu) / std::max(Usual(kCpu), 1e-3), 1.0);
    const double all_waiting = (Now(kCpuWait) - more_work * Usual(kCpuWait)) / threads / usual_seconds_;
    const double waited =
        std::min(all_waiting, (same_work ? Now(kOthersCpu) : Excess(kOthersCpu)) / threads / usual_seconds_);
    const std::string others =
        fmt::format("other processes used {:.1f} cores; usually {:.1f}", Now(kOthersCpu) / run_.seconds,
                    Usual(kOthersCpu) / usual_seconds_);
    const std::string waiting = fmt::format("it waited {} for a CPU, against the usual {}, while {}",
                                            Told(Now(kCpuWait)), Told(Usual(kCpuWait)), others);
    Add(Blame::kMachine, "host.cpu"_cause, kCpuWait, waited, waiting);
    if (waited < all_waiting / 2)
      Add(Blame::kDoubt, "host.cpu"_cause, kCpuWait, all_waiting - std::max(waited, 0.0), waiting);
    if (waited < kSlightest &&
        Excess(kOthersCpu) > std::max(kBusyNeighbourCores * run_.seconds, Usual(kOthersCpu)))
      Add(Blame::kDoubt, "host.cpu"_cause, kOthersCpu,
          std::min(Rise(kCpu) / threads / usual_seconds_, kMostFromSharing),
          others + ", which can slow a core that they share");
  }

  // The kernel counts waiting for the whole host, so it is the test's only as far as the test was off the
  // CPU.
  void ExamineStorage() {
    if (Now(kIoBytes) == 0) return;
    const double off_cpu = run_.seconds - usual_seconds_ -
                           std::max(Rise(kCpu), 0.0) / std::max(Usual(kCpu) / usual_seconds_, 1.0);
    const double more_work = std::max(Now(kIoBytes) / std::max(Usual(kIoBytes), 1.0), 1.0);
    const double waited = std::min(Now(kIoWait) - more_work * Usual(kIoWait), off_cpu);
    // Twice the bytes may be another kind of I/O altogether.
    if (more_work < 2 && UsualCondition(baseline_, kIoWait))
      Add(more_work <= kSameWork ? Blame::kMachine : Blame::kDoubt, "storage.slow"_cause, kIoBytes,
          waited / usual_seconds_,
          fmt::format("the host waited {} for I/O while the test moved {}B; usually {} for {}B",
                      Told(Now(kIoWait)), Figure(Now(kIoBytes)), Told(Usual(kIoWait)),
                      Figure(Usual(kIoBytes))));
  }

  // A heavier kernel meets the power cap, which lowers the clock too and is no fault.
  void ExamineClocks() {
    if (!run_.Condition(kGpuClock) || Now(kGpuClock) <= 0 || Now(kGpuClock) > kLowClock * Usual(kGpuClock))
      return;
    const bool thermal = Rise(kGpuThermal) >= kThrottledShare;
    const bool flagged = thermal || Rise(kGpuPower) >= kThrottledShare;
    const std::string reason =
        thermal ? ", and reported a thermal slowdown" : ", and reported a power brake or a hardware slowdown";
    Add(flagged ? Blame::kMachine : Blame::kDoubt, thermal ? "gpu.thermal"_cause : "gpu.power"_cause,
        kGpuClock, Usual(kGpuClock) / Now(kGpuClock) - 1,
        fmt::format("the GPU ran at {:.0f} MHz under load, against the usual {:.0f}{}", Now(kGpuClock),
                    Usual(kGpuClock), flagged ? reason : ""));
  }

  // The counters do not say whose traffic it is. It is a neighbour's when there is one that usually is not.
  void ExamineNvlinks() {
    if (Now(kNvlinkShare) < kSaturatedShare || Now(kNvlinkShare) < 1.5 * Usual(kNvlinkShare)) return;
    const bool neighbour = Rise(kOthersOnGpus) >= 1 ||
                           (Rise(kOthersNvlink) > 1e9 && Now(kOthersNvlink) > 2 * Usual(kOthersNvlink));
    Add(neighbour ? Blame::kMachine : Blame::kDoubt, "nvlink.saturated"_cause, kNvlinkShare,
        Now(kNvlinkShare) / std::max(Usual(kNvlinkShare), 0.1) - 1,
        fmt::format("its busiest NVLink ran at {} of its speed, against the usual {}{}",
                    Percent(Now(kNvlinkShare)), Percent(Usual(kNvlinkShare)),
                    neighbour ? ", while other processes used the host's GPUs" : ""));
  }

  const TestRun& run_;
  const Runs& baseline_;
  double usual_seconds_;
  std::vector<RunCause> causes_;
};

}  // namespace

double SlowdownBy(const std::vector<RunCause>& causes, Blame blame) {
  double slowdown = 0;
  for (const RunCause& cause : causes) slowdown += cause.blame == blame ? cause.slowdown : 0;
  return slowdown;
}

std::vector<RunCause> MachineCauses(const TestRun& run, const Runs& baseline) {
  return baseline.empty() || run.seconds <= 0 ? std::vector<RunCause>() : Examiner(run, baseline).Take();
}

std::optional<RunCause> SlowCore(const TestRun& run, const Runs& baseline) {
  const std::optional<double> now = run.Condition(kCoreLoop);
  const std::optional<double> usual = UsualCondition(baseline, kCoreLoop);
  if (!now || !usual || *usual <= 0 || *now <= *usual) return std::nullopt;
  return RunCause{
      Blame::kMachine, "host.cpu", "host/" + run.host,
      fmt::format("its core took {} longer than usual over a fixed loop", Percent(*now / *usual - 1)),
      ShareOnCpu(baseline) * (*now / *usual - 1)};
}

std::optional<RunCause> SlowReferenceLoad(const TestRun& run, const Runs& baseline) {
  std::optional<RunCause> slowest;
  for (const auto& [name, shared] : kReferenceLoads) {
    std::vector<double> before;
    for (const TestRun* const earlier : baseline) {
      if (const std::optional<double> seconds = earlier->Condition(name)) before.push_back(*seconds);
    }
    const double usual = Median(before).value_or(0);
    const double rise = run.Condition(name).value_or(0) - usual;
    if (usual <= 0 ||
        rise <= std::max(kSlowLoad * usual, kLoadDeviations * RobustDeviation(before).value_or(0)))
      continue;
    const double slowdown = ShareOnCpu(baseline) * std::min(rise / usual, kMostFromSharing);
    if (slowdown < (slowest ? slowest->slowdown : kSlightest)) continue;
    slowest = {
        Blame::kDoubt, "host.cpu", "host/" + run.host,
        fmt::format("a reference load took {} longer than usual, as it does when a neighbour shares {}",
                    Percent(rise / usual), shared),
        slowdown};
  }
  return slowest;
}

// A value with which a run of the baseline was quick cannot be the cause.
std::vector<RunCause> EnvironmentChanges(const TestRun& run, const Runs& baseline) {
  if (baseline.empty()) return {};
  const auto value_in = [](const TestRun& one, const std::string& name) {
    const auto found = one.environment.find(name);
    return found == one.environment.end() ? "unset" : found->second;
  };
  std::map<std::string, std::string> names = run.environment;
  names.insert(baseline.back()->environment.begin(), baseline.back()->environment.end());
  std::vector<RunCause> changes;
  for (const auto& [name, ignored] : names) {
    const std::string now = value_in(run, name);
    if (std::ranges::none_of(
            baseline, [&, &key = name](const TestRun* earlier) { return value_in(*earlier, key) == now; }))
      changes.push_back(
          {Blame::kEnvironment, "changed", "host/" + run.host,
           fmt::format("{} changed from {} to {}", name, value_in(*baseline.back(), name), now)});
  }
  return changes;
}

std::vector<std::string> Unmeasured(const TestRun& run, const Runs& baseline) {
  std::vector<std::string> missing;
  if (!run.Condition(kCpuWait) || !run.Condition(kOthersCpu)) missing.emplace_back("its waiting for a CPU");
  // Without I/O of its own, or with its time all on the CPU, a disk cannot have held it up.
  const bool off_cpu = run.seconds - UsualSeconds(baseline) >
                       2 * (run.Condition(kCpu).value_or(0) - UsualCondition(baseline, kCpu).value_or(0));
  if (!run.Condition(kIoWait) && run.Condition(kIoBytes) > 0 && off_cpu)
    missing.emplace_back("its waiting for I/O");
  if (!run.Condition(kGpuUtilisation) && (!run.gpus.empty() || UsualCondition(baseline, kGpuUtilisation)))
    missing.emplace_back("its GPUs");
  if (!run.Condition(kNvlinkShare) && UsualCondition(baseline, kNvlinkShare))
    missing.emplace_back("its NVLinks");
  return missing;
}

}  // namespace walkdown::inline runs
