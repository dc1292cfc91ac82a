#include "runs/record/device_account.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "collect/host/storage_families.h"

namespace walkdown::inline runs {
namespace {

using namespace condition;

constexpr double kLoadedUtilisation = 0.5;
constexpr int kTwentieths = 20;

struct Moment {
  std::map<Signal, double> signals;
  std::optional<double> link_share;
};

}  // namespace

void DeviceAccount::Average::Add(double value) {
  if (!std::isfinite(value)) return;
  sum += value;
  ++count;
}

void DeviceAccount::Observe(const CollectorOutput& collected) {
  ObserveGpus(collected);
  ObserveDisks(collected);
}

void DeviceAccount::ObserveGpus(const CollectorOutput& collected) {
  std::map<std::string, Moment> moments;
  for (const Measurement& one : collected.measurements) {
    const PartRef& part = one.labels.part();
    if (part.kind == RefKind::kGpu && one.family->signal)
      moments[part.name].signals[*one.family->signal] = one.value * one.family->scale;
    if (one.family->name == "walkdown_nvlink_utilization_ratio")
      moments[part.name].link_share = std::max(moments[part.name].link_share.value_or(0), one.value);
  }
  for (auto& [uuid, moment] : moments) {
    Gpu& gpu = gpus_[uuid];
    const auto add = [&, &signals = moment.signals](const char* name, Signal signal) {
      if (signals.contains(signal)) gpu.averages[name].Add(signals.at(signal));
    };
    add(kGpuUtilisation, Signal::kGpuUtilisation);
    add(kOthersNvlink, Signal::kNvlinkThroughput);
    // An idle GPU lowers its clock.
    if (moment.signals.contains(Signal::kGpuUtilisation) &&
        moment.signals[Signal::kGpuUtilisation] >= kLoadedUtilisation) {
      add(kGpuClock, Signal::kSmClock);
      const auto reasons =
          static_cast<std::uint64_t>(std::clamp(moment.signals[Signal::kThrottleReasons], 0.0, 65535.0));
      gpu.averages[kGpuThermal].Add(
          (reasons & (kThrottleSoftwareThermal | kThrottleHardwareThermal)) != 0 ? 1 : 0);
      gpu.averages[kGpuPower].Add((reasons & (kThrottlePowerBrake | kThrottleHardwareSlowdown)) != 0 ? 1 : 0);
    }
    // A share is of the time since the sample before.
    const Time before = std::exchange(gpu.last, collected.time);
    if (!moment.link_share) continue;
    gpu.averages[kNvlinkShare].Add(*moment.link_share);
    for (int level = 1; level < kTwentieths; ++level) {
      Stretch& stretch = gpu.above[level];
      stretch.since = *moment.link_share * kTwentieths > level ? std::optional(stretch.since.value_or(before))
                                                               : std::nullopt;
      stretch.longest_seconds =
          std::max(stretch.longest_seconds, Seconds(collected.time - stretch.since.value_or(collected.time)));
    }
  }
}

void DeviceAccount::ObserveDisks(const CollectorOutput& collected) {
  latencies_.Observe(collected);
  for (const auto& [of, count] : latencies_.Take()) {
    if (of.second.job.empty() && of.second.operation == "read") by_request_[of.second.bound_seconds] += count;
  }
  for (const Measurement& one : collected.measurements) {
    const PartRef& part = one.labels.part();
    if ((part.kind != RefKind::kDisk && part.kind != RefKind::kMount) || one.family->histogram) continue;
    Disk& disk = disks_[(part.kind == RefKind::kDisk ? "disk/" : "mount/") + part.name];
    const double rise = std::max(
        one.value - std::exchange(disk.last.try_emplace(one.family, one.value).first->second, one.value),
        0.0);
    if (one.family->signal == Signal::kReads && part.kind == RefKind::kMount) untimed_reads_ += rise;
    if (one.family == &kStorageReadBytes || one.family == &kStorageWrittenBytes) disk.moved_bytes += rise;
  }
}

void DeviceAccount::Observe(const NodeFacts& node, const std::set<int>& pids) {
  std::set<int> others;
  for (const LocalGpu& gpu : node.gpus) {
    for (const GpuUser& user : gpu.users.value_or(std::vector<GpuUser>())) {
      if (!pids.contains(user.pid)) others.insert(user.pid);
      if (pids.contains(user.pid) && user.mainly) gpus_[gpu.ref.name].held = true;
    }
  }
  most_others_ = std::max(most_others_, others.size());
}

// In a container the driver gives the host's process ids, so the command's own are not found.
std::set<std::string> DeviceAccount::UsedGpus(const NodeFacts& node) {
  std::set<std::string> held;
  std::set<std::string> visible;
  for (const LocalGpu& gpu : node.gpus) {
    const auto names = [&](std::string_view entry) {
      return ParseInt(entry) == gpu.ref.index ||
             (entry.starts_with("GPU-") && gpu.ref.name.starts_with(entry));
    };
    if (visible_.empty() || std::ranges::any_of(Split(visible_, ','), names)) visible.insert(gpu.ref.name);
    if (gpus_[gpu.ref.name].held) held.insert(gpu.ref.name);
  }
  return held.empty() ? visible : held;
}

void DeviceAccount::WriteGpus(TestRun& run) {
  std::map<std::string, double> worst;
  Average utilisation;
  for (auto& [uuid, gpu] : gpus_) {
    if (!run.gpus.contains(uuid)) {
      worst[kOthersNvlink] += gpu.averages[kOthersNvlink].Value().value_or(0);
      continue;
    }
    if (const std::optional<double> own = gpu.averages[kGpuUtilisation].Value()) utilisation.Add(*own);
    for (const char* const name : {kGpuClock, kGpuThermal, kGpuPower, kNvlinkShare}) {
      const std::optional<double> own = gpu.averages[name].Value();
      if (!own || (worst.contains(name) &&
                   (name == std::string_view(kGpuClock) ? *own >= worst[name] : *own <= worst[name])))
        continue;
      worst[name] = *own;
      run.parts[name] = "gpu/" + uuid;
    }
    for (const auto& [level, stretch] : gpu.above)
      worst[NvlinkAbove(level)] = std::max(worst[NvlinkAbove(level)], stretch.longest_seconds);
  }
  if (const std::optional<double> mean = utilisation.Value()) {
    worst[kGpuUtilisation] = *mean;
    worst[kOthersOnGpus] = static_cast<double>(most_others_);
  }
  for (const auto& [name, value] : worst) run.conditions[name] = value;
}

void DeviceAccount::WriteDisks(TestRun& run) {
  // Only eBPF times each read, and only those of block devices. A mean would understate the slowest, and a
  // hundredth of the reads is enough to decide the p99.
  double timed_reads = 0;
  for (const auto& [bound, count] : by_request_) timed_reads += count;
  run.conditions.erase(kReadP99);
  if (const std::optional<double> p99 = Percentile(by_request_, 0.99);
      p99 && 100 * untimed_reads_ < timed_reads)
    run.conditions[kReadP99] = *p99;
  // The counters are the host's, so a disk is named only when it alone moved about what the command did.
  const double own = run.Condition(kIoBytes).value_or(0);
  const auto could_be = [&](const auto& disk) { return disk.second.moved_bytes > own / 4; };
  run.parts.erase(kIoBytes);
  if (own == 0 || std::ranges::count_if(disks_, could_be) != 1) return;
  const std::string& id = std::ranges::find_if(disks_, could_be)->first;
  run.parts[kIoBytes] = id.starts_with("disk/") ? fmt::format("disk/{}/{}", run.host, After(id, "/")) : id;
}

void DeviceAccount::WriteTo(const NodeFacts& node, TestRun& run) {
  run.gpus = UsedGpus(node);
  std::map<std::string, std::set<std::string>> properties;
  for (const auto& [part, trait, value, name] : node.attributes) {
    if (part.kind != RefKind::kGpu || value.empty()) continue;
    if (trait == Trait::kModel) properties["GPU"].insert(value);
    if (name == "driver") properties[name].insert(value);
  }
  for (const auto& [name, values] : properties)
    (name == "GPU" ? run.hardware : run.environment)[name] = Join({values.begin(), values.end()}, ", ");
  if (!node.gpus.empty()) run.hardware["GPUs"] = std::to_string(node.gpus.size());
  WriteGpus(run);
  WriteDisks(run);
}

}  // namespace walkdown::inline runs
