#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <array>
#include "base/result.h"
#include "base/time.h"

// One execution of one test, as its manifest has it. That is all that a comparison needs of its history.
namespace walkdown::inline runs {

enum class RunState : std::uint8_t { kUnfinished, kPassed, kFailed };
std::string_view ToString(RunState state);

struct TestFigure {
  double value = 0;
  std::string unit;
  std::optional<bool> higher_is_better;  // Without it, the figure is shown and not judged.
  double resolution = 0;                 // A smaller change is none.
};

// The names of TestRun::conditions. They are stored.
namespace condition {
inline constexpr const char* kCpu = "cpu_seconds";
inline constexpr const char* kCpuWait = "cpu_wait_seconds";  // Ready to run, summed over its threads.
inline constexpr const char* kOthersCpu = "others_cpu_seconds";
inline constexpr const char* kSteal = "steal_seconds";  // Of the average CPU.
inline constexpr const char* kCpuLimited = "cpu_limited_seconds";
inline constexpr const char* kCoreLoop = "core_loop_seconds";  // Of a fixed loop on its core.
// The reference loads: fixed work that a neighbour slows by sharing a core, the memory bus or a cache.
inline constexpr const char* kSharedCoreLoad = "shared_core_load_seconds";
inline constexpr const char* kMemoryLoad = "memory_load_seconds";
inline constexpr const char* kCacheLoad = "cache_load_seconds";
inline constexpr const char* kIoBytes = "io_bytes";
inline constexpr const char* kIoWait = "io_wait_seconds";
// Of single requests. The "read_p99_seconds" of older runs may be of each second's mean, which is lower.
inline constexpr const char* kReadP99 = "request_read_p99_seconds";
inline constexpr const char* kGpuUtilisation = "gpu_utilisation";
inline constexpr const char* kGpuClock = "gpu_clock_mhz";  // Under load, of its slowest GPU.
inline constexpr const char* kGpuThermal = "gpu_thermal_share";
inline constexpr const char* kGpuPower = "gpu_power_share";
inline constexpr const char* kNvlinkShare = "nvlink_share";  // Of the speed of the busiest link.
inline constexpr const char* kOthersNvlink = "others_nvlink_bytes_per_second";
inline constexpr const char* kOthersOnGpus = "other_gpu_processes";
// The longest stretch in which a link was above this many twentieths of its speed.
std::string NvlinkAbove(int twentieths);
}  // namespace condition

// The files of a run's folder.
namespace run_file {
inline constexpr const char* kManifest = "run.json";
inline constexpr const char* kEvidence = "evidence";
inline constexpr const char* kLog = "output.log";
inline constexpr const char* kTraces = "traces";
inline constexpr const char* kProfile = "profile.folded";
inline constexpr const char* kOtherProfile = "profile.raw";  // An outside profiler's, in its own format.
inline constexpr std::array kOthers{kEvidence, kLog, kTraces, kProfile, kOtherProfile};
}  // namespace run_file

struct TestRun {
  std::string id;
  std::string test;
  std::string command_hash;  // A command line may hold a secret.
  std::string host;
  std::string ci_job_id;
  std::string test_run_id;
  std::string commit;
  std::string branch;
  std::string commit_url;
  std::string ci_url;
  std::string trace_id;
  std::string span_id;

  Time start;
  double seconds = 0;  // So far, while it is unfinished.
  RunState state = RunState::kUnfinished;
  std::string ending;  // "exit status 3", "signal 9".
  bool anomalous = false;
  bool accepted = false;  // A person has made its level the baseline of the runs after it.

  std::map<std::string, std::string> hardware;
  std::map<std::string, std::string> environment;
  std::set<std::string> gpus;  // The UUIDs of those that it used.
  std::map<std::string, TestFigure> figures;
  std::vector<std::string> failed_cases;
  std::map<std::string, double> conditions;  // What was not measured is absent.
  std::map<std::string, std::string> parts;  // By condition: the part where it was worst.
  std::map<std::string, double> spans;       // By name: the seconds outside their children.
  std::vector<std::string> notes;
  std::set<std::string> files;  // Those beside the manifest. It is filled when the run is listed.

  std::optional<double> Condition(const std::string& name) const;
  bool Eventful() const { return anomalous || state != RunState::kPassed; }
};

// Marks it as accepted, unless it did not pass.
Result<void> Accept(TestRun& run);

// An id is a folder's name.
bool IsRunId(std::string_view id);

std::string ManifestOf(const TestRun& run);
Result<TestRun> ParseManifest(const std::string& json);

}  // namespace walkdown::inline runs
