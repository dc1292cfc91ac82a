#include "agent/pace.h"

#include <algorithm>

namespace walkdown::inline agent {
namespace {

// What follows a job's end or a fault is evidence too.
constexpr Duration kLinger = 2min;
constexpr double kBusyUtilisation = 0.05;

bool HasWork(const NodeFacts& node) {
  return !node.grants.empty() || std::ranges::any_of(node.processes, [](const LocalProcess& process) {
    return process.context.IsWork();
  }) || std::ranges::any_of(node.gpus, [](const LocalGpu& gpu) { return gpu.users && !gpu.users->empty(); });
}

}  // namespace

SamplingPace::SamplingPace(const AgentConfig& config, Duration steady)
    : interval_(config.interval),
      idle_interval_(std::max(config.idle_interval, config.interval)),
      is_switch_(config.is_switch == true),
      thins_(config.cardinality.interval > 0s),
      watched_at_(steady) {
  Hasten(steady);
}

void SamplingPace::Hasten(Duration steady) { fast_until_ = steady + kLinger; }

bool SamplingPace::IsDue(Duration steady) const {
  return fast_ || steady - sampled_ + interval_ / 2 >= idle_interval_;
}

bool SamplingPace::Observe(const CollectorOutput& collected, Duration steady) {
  bool urgent = false;
  for (const Measurement& measurement : collected.measurements) {
    const std::optional<Signal> signal = measurement.family->signal;
    if (signal == Signal::kGpuUtilisation && measurement.value > kBusyUtilisation) Hasten(steady);
    if (!signal || !measurement.streamed || (fast_ && !watching_ && !thins_)) continue;
    Watched& watched = watched_[{*signal, measurement.labels.key()}];
    const Duration elapsed = steady - std::exchange(watched.seen, steady);
    const Alarm alarm =
        watched.detector.Observe(*signal, measurement.value * measurement.family->scale, elapsed);
    if (alarm >= Alarm::kTrend) Hasten(steady);
    urgent |= thins_ && alarm == Alarm::kUrgent;
  }
  const auto is_urgent = [](const auto& record) { return AlarmOf(record.detail) == Alarm::kUrgent; };
  for (const Observations& said : collected.records)
    urgent |= std::ranges::any_of(said.events, is_urgent) || std::ranges::any_of(said.failures, is_urgent);
  if (urgent) Hasten(steady);
  return urgent;
}

void SamplingPace::Finish(const NodeFacts& node, bool sampled, Duration steady) {
  if (sampled) sampled_ = steady;
  // A switch cannot tell whether a job runs.
  if (is_switch_ || HasWork(node)) Hasten(steady);
  fast_ = steady < fast_until_;
  // While it is fast anyway, the detectors only keep their baselines.
  watching_ = steady - watched_at_ >= idle_interval_;
  if (!watching_) return;
  watched_at_ = steady;
  std::erase_if(watched_, [&](const auto& entry) { return steady - entry.second.seen > 1h; });
}

}  // namespace walkdown::inline agent
