#include "diagnose/verdict/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "diagnose/verdict/coverage.h"

namespace walkdown::inline diagnose {
namespace {

// Where noise cannot be measured: runs on different healthy hosts differ by a few percent.
constexpr double kNoticeable = 0.05;
// Data-centre GPUs begin to throttle a little above this.
constexpr double kHotCelsius = 83;

bool Differs(const Measure& before, const Measure& after) {
  return std::abs(after.value - before.value) > kNoticeable * before.value;
}

struct Bandwidths {
  std::int64_t message_bytes = 0;
  Measure before;
  Measure after;
};

// Small messages measure latency, and the average over all sizes neither.
std::optional<Bandwidths> AtLargestSharedSize(const RunProfile& before, const RunProfile& after) {
  std::optional<Bandwidths> largest;
  for (const auto& [size, measure] : after.bus_bandwidth) {
    const auto old = before.bus_bandwidth.find(size);
    if (old != before.bus_bandwidth.end() && old->second.value > 0 && measure.value > 0)
      largest = {size, old->second, measure};
  }
  return largest;
}

std::string Amount(Signal signal, double value) {
  return fmt::format("{} {}", Figure(value), Describe(signal).unit);
}

std::string LevelName(std::pair<Signal, PartKind> key) {
  const std::string_view name = Describe(key.first).name;
  if (key.first != Signal::kPcieWidth) return std::string(name);
  return fmt::format("{} of the {}", name, key.second == PartKind::kGpu ? "GPUs" : "NICs");
}

std::string Listed(const std::set<std::string>& values) {
  return Excerpt(Join({values.begin(), values.end()}, ", "), 200);
}

std::optional<CauseId> CauseOfFall(Signal signal, const RunProfile& now) {
  const auto temperature = now.levels.find({Signal::kGpuTemperature, PartKind::kGpu});
  switch (signal) {
    case Signal::kSmClock:
      if (temperature == now.levels.end()) return std::nullopt;
      return temperature->second.value >= kHotCelsius ? "gpu.thermal"_cause : "gpu.power"_cause;
    case Signal::kPowerLimit: return "gpu.power"_cause;
    case Signal::kPcieWidth: return "pcie.degraded"_cause;
    case Signal::kNvlinkSpeed: return "nvlink.degraded"_cause;
    case Signal::kMtu: return "config.mtu"_cause;
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Slowdown> BehindBaseline(const RunProfile& before, const RunProfile& after) {
  if (before.ranks != after.ranks && before.ranks != 0 && after.ranks != 0) return std::nullopt;
  Slowdown slowdown;
  double noticeable = kNoticeable;
  if (before.step_seconds && after.step_seconds) {
    if (before.step_noise && after.step_noise) noticeable = *before.step_noise + *after.step_noise;
    const auto told = [](const Measure& step) { return FormatDuration(FromSeconds(step.value)); };
    slowdown.fraction = after.step_seconds->value / before.step_seconds->value - 1;
    slowdown.fact = {Layer::kSymptom,
                     fmt::format("the median step takes {}; in the baseline it took {}",
                                 told(*after.step_seconds), told(*before.step_seconds)),
                     after.step_seconds->origin};
  } else if (const std::optional<Bandwidths> bus = AtLargestSharedSize(before, after)) {
    slowdown.fraction = bus->before.value / bus->after.value - 1;
    slowdown.fact = {Layer::kSymptom,
                     fmt::format("the bus bandwidth is {}B/s; in the baseline it was {}B/s",
                                 Figure(bus->after.value), Figure(bus->before.value)),
                     bus->after.origin};
  }
  return slowdown.fraction > noticeable ? std::optional(slowdown) : std::nullopt;
}

Judgements JudgeSharedFaults(const RuleInput& input, const RunProfile& before, const RunProfile& after) {
  Judgements out;
  // What every host shares is the job's to report. Draining them all would mend nothing.
  const std::vector<PartIndex> hosts = HostsInScope(input.evidence);
  if (hosts.size() != 1 && !input.evidence.job) return out;
  const PartIndex part = hosts.size() == 1 ? hosts.front() : input.evidence.job.value().part;
  const auto models = [](const RunProfile& run) {
    const auto found = run.features.find({"topology", "GPU model"});
    return found == run.features.end() ? std::set<std::string>() : found->second.values;
  };
  if (!models(before).empty() && !models(after).empty() && models(before) != models(after)) return out;

  for (const auto& [key, level] : after.levels) {
    const auto old = before.levels.find(key);
    const std::optional<CauseId> cause = CauseOfFall(key.first, after);
    if (!cause || old == before.levels.end() || level.value > (1 - 2 * kNoticeable) * old->second.value)
      continue;
    const Layer layer = key.second == PartKind::kNic ? Layer::kNic : Layer::kGpu;
    const Fact fact{layer,
                    fmt::format("the {} is {} in the median of {}; in the baseline it was {}", LevelName(key),
                                Amount(key.first, level.value), Count(level.parts, "part"),
                                Amount(key.first, old->second.value)),
                    level.origin};
    const auto known = std::ranges::find(out.suspects, *cause, &Suspect::cause);
    if (known == out.suspects.end()) {
      out.suspects.push_back(
          {.cause = *cause,
           .part = part,
           .effect = {.harm = Harm::kSlows, .exposure = CertainIf(input.symptom.behind_baseline.has_value())},
           .facts = {fact},
           .stands_down_for = Explanation{Reach::kAnywhere, {*cause}}});
    } else {
      known->Corroborate(fact);
    }
  }
  return out;
}

std::vector<Change> ChangesSince(RunProfile before, RunProfile after, const Evidence& evidence) {
  // A log names a variable only when it is set.
  for (const auto& [with, without] : {std::pair(&before, &after), std::pair(&after, &before)}) {
    for (const auto& [key, feature] : with->features) {
      if (key.second.starts_with("NCCL_") && without->has_nccl_log && with->has_nccl_log)
        without->features.try_emplace(key, Feature{{"unset"}, evidence.transports.front().origin});
    }
  }
  std::vector<Change> changes;
  if (before.step_seconds && after.step_seconds && Differs(*before.step_seconds, *after.step_seconds)) {
    changes.push_back({"bandwidth", "step time", FormatDuration(FromSeconds(before.step_seconds->value)),
                       FormatDuration(FromSeconds(after.step_seconds->value)),
                       Cite(evidence, after.step_seconds->origin)});
  }
  if (const std::optional<Bandwidths> bus = AtLargestSharedSize(before, after);
      bus && Differs(bus->before, bus->after)) {
    changes.push_back({"bandwidth",
                       fmt::format("bus bandwidth at {}B", Figure(static_cast<double>(bus->message_bytes))),
                       Figure(bus->before.value) + "B/s", Figure(bus->after.value) + "B/s",
                       Cite(evidence, bus->after.origin)});
  }
  for (const auto& [key, level] : after.levels) {
    const auto old = before.levels.find(key);
    if (old == before.levels.end() || key.first == Signal::kGpuTemperature || !Differs(old->second, level))
      continue;
    const bool carries_data = key.first == Signal::kPcieWidth || key.first == Signal::kNvlinkSpeed;
    changes.push_back({carries_data ? "bandwidth" : "setting", LevelName(key),
                       Amount(key.first, old->second.value), Amount(key.first, level.value),
                       Cite(evidence, level.origin)});
  }
  for (const auto& [key, feature] : after.features) {
    const auto old = before.features.find(key);
    if (old != before.features.end() && old->second.values != feature.values)
      changes.push_back({key.first, key.second, Listed(old->second.values), Listed(feature.values),
                         Cite(evidence, feature.origin)});
  }
  std::ranges::stable_sort(changes, {}, &Change::kind);
  return changes;
}

}  // namespace walkdown::inline diagnose
