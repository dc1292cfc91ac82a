#include "export/gpu_health.h"

#include <algorithm>

#include "model/catalogue/gpu_families.h"

/// @metrics The health score
/// `walkdown_gpu_health_score` is 0 while any fatal condition holds. Otherwise it is 100 less the penalties,
/// and at least 1. A GPU with no readings has no score. The weights are a judgement, and were not fitted to
/// failures. `walkdown_gpu_health_penalty` names each `reason`:
///
/// - `not_responding` is fatal. The GPU is lost, or a call to it has passed its deadline.
/// - `fatal_xid` is fatal. It is [an Xid](catalogue.md#xids) of its memory, bus or firmware, or a fatal one
///   of NVLink, since {kOldestXid} before the agent started.
/// - `uncorrectable_ecc`, `remap_failed` and `fabric_failed` are fatal.
/// - `hardware_slowdown`, by heat or by the power brake, takes 40. So does `nvlink_down`, for a link that was
///   up.
/// - `remap_pending` takes 30. So does `narrow_pcie`, which is fewer lanes than the slot allows.
/// - `thermal_throttle`, the driver's own slowdown, takes 20.
/// - `nvlink_errors` takes 15 and `pcie_replays` 10, when the count rose in the last {kRecent}.

namespace walkdown::inline exporting {
namespace {

constexpr Family kScore{"walkdown_gpu_health_score", "From 100 down to 1, and 0 for any fatal condition"};
constexpr Family kPenalty{"walkdown_gpu_health_penalty", "What one condition takes from the score"};

constexpr double kFatal = 100;
constexpr Duration kRecent = 10min;
// Longer than any idle interval.
constexpr Duration kStale = 5min;
// The kernel's log goes back to the boot, and the GPU may have been reset since.
constexpr Duration kOldestXid = 1h;

bool IsFatal(FaultClass fault) {
  return fault == FaultClass::kMemory || fault == FaultClass::kBus || fault == FaultClass::kFirmware ||
         fault == FaultClass::kNvlinkFatal;
}

bool CountsErrors(Signal signal) {
  return signal == Signal::kPcieReplays || signal == Signal::kNvlinkReplays ||
         signal == Signal::kNvlinkRecoveries || signal == Signal::kNvlinkCrcErrors;
}

}  // namespace

void GpuHealth::Note(const Measurement& measurement, Time time, State& state) {
  if (std::exchange(state.read, time) != time) {
    state.latest.clear();
    state.link_lost = false;
  }
  if (const std::optional<int> link = measurement.labels.part().link) {
    if (measurement.value > 0) state.links_seen_up.insert(*link);
    state.link_lost |= measurement.value == 0 && state.links_seen_up.contains(*link);
    return;
  }
  state.latest[measurement.family] = measurement.value;
  const std::optional<Signal> signal = measurement.family->signal;
  if (!signal || !CountsErrors(*signal)) return;
  Counter& counter = state.errors.try_emplace(*signal, Counter{measurement.value}).first->second;
  if (std::exchange(counter.value, measurement.value) < measurement.value) counter.rose = time;
}

void GpuHealth::Observe(const CollectorOutput& collected, const NodeFacts& node) {
  const LocalGpu* gpu = nullptr;
  State* state = nullptr;
  for (const Measurement& measurement : collected.measurements) {
    const PartRef& part = measurement.labels.part();
    if (part.kind != RefKind::kGpu && measurement.family != &kNvlinkUp) continue;
    if (gpu == nullptr || part.name.empty() || gpu->ref.name != part.name) {
      gpu = node.Gpu(part);
      state = gpu == nullptr ? nullptr : &gpus_[gpu->ref];
    }
    if (state != nullptr) Note(measurement, collected.time, *state);
  }
  for (const Observations& said : collected.records) {
    for (const auto& [event, subject, stamp, line] : said.events) {
      const LocalGpu* const named = event.kind == EventKind::kXid ? node.Gpu(said.ref(subject)) : nullptr;
      if (named != nullptr && IsFatal(event.fault) && collected.time - stamp.reading < kOldestXid)
        gpus_[named->ref].fatal_xid = true;
    }
  }
}

std::map<std::string_view, double> GpuHealth::Penalties(const State& state, Time now) {
  const auto value = [&](const Family* family, double otherwise = 0) {
    const auto found = state.latest.find(family);
    return found == state.latest.end() ? otherwise : found->second;
  };
  const auto signal = [&](Signal one) { return value(FamilyOf(one)); };
  const auto rose = [&](Signal one) {
    const auto found = state.errors.find(one);
    return found != state.errors.end() && found->second.rose > now - kRecent;
  };
  const auto throttled = [&](std::uint64_t bits) {
    return (static_cast<std::uint64_t>(signal(Signal::kThrottleReasons)) & bits) != 0;
  };
  std::map<std::string_view, double> penalties;
  const auto take = [&](std::string_view reason, double points, bool holds) {
    if (holds) penalties[reason] = points;
  };
  take("not_responding", kFatal, value(&kGpuResponding, 1) == 0);
  take("fatal_xid", kFatal,
       state.fatal_xid || IsFatal(DescribeXid(static_cast<int>(signal(Signal::kLastXid))).fault));
  take("uncorrectable_ecc", kFatal, signal(Signal::kUncorrectableEcc) > 0);
  take("remap_failed", kFatal, signal(Signal::kRemapFailure) > 0);
  take("fabric_failed", kFatal, signal(Signal::kFabricManagerStatus) == kFabricManagerFailed);
  take("hardware_slowdown", 40,
       throttled(kThrottleHardwareSlowdown | kThrottleHardwareThermal | kThrottlePowerBrake));
  take("nvlink_down", 40, state.link_lost);
  take("remap_pending", 30, signal(Signal::kRemapPending) > 0);
  take("narrow_pcie", 30,
       signal(Signal::kPcieWidth) > 0 && signal(Signal::kPcieWidth) < signal(Signal::kPcieMaxWidth));
  take("thermal_throttle", 20, throttled(kThrottleSoftwareThermal));
  take("nvlink_errors", 15,
       rose(Signal::kNvlinkReplays) || rose(Signal::kNvlinkRecoveries) || rose(Signal::kNvlinkCrcErrors));
  take("pcie_replays", 10, rose(Signal::kPcieReplays));
  return penalties;
}

void GpuHealth::AddTo(const NodeFacts& node, CollectorOutput& out) {
  std::erase_if(gpus_, [&](const auto& entry) {
    return std::ranges::count(node.gpus, entry.first, &LocalGpu::ref) == 0;
  });
  for (auto& [ref, state] : gpus_) {
    if (out.time - state.read > kStale) state.latest.clear();
    const LabelSet labels(ref);
    double lost = 0;
    bool fatal = false;
    for (const auto& [reason, points] : Penalties(state, out.time)) {
      out.Add(kPenalty, labels.With("reason", reason), points);
      lost += points;
      fatal |= points == kFatal;
    }
    const bool read =
        std::ranges::any_of(kGpuVitals, [&](Signal vital) { return state.latest.contains(FamilyOf(vital)); });
    if (fatal || read) out.Add(kScore, labels, fatal ? 0 : std::max(100 - lost, 1.0));
  }
}

}  // namespace walkdown::inline exporting
