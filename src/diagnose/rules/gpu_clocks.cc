// gpu.thermal and gpu.power. An idle GPU lowers its clock and a busy one meets its power cap, so a clock is
// judged only under load and against a reference.
#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/rules/gpu_heat.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"
#include "diagnose/symptom/shift.h"

/// @rules `gpu.thermal` and `gpu.power`
/// - A GPU is suspected when its clock under load is 7% below its peers' or its own past, or when it reports
///   a throttle reason. Under MIG, the graphics engine's activity is the load.
/// - The cause is heat from {kHotNvidiaCelsius} C, or on AMD's GPUs from a hotspot of 95 C or an edge of 90
///   C. A slow GPU with no temperature makes the verdict inconclusive.
/// - An idle GPU is not suspected, and neither are GPUs that all meet their power cap.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kGpuThermal("gpu.thermal");
constexpr CauseId kGpuPower("gpu.power");

CauseSpec GpuThermalCause() {
  return {
      .id = kGpuThermal,
      .texts =
          {.predicate = "is hot and clocked down",
           .needs = "GPU clock and temperature under load (dcgm-exporter), or nvidia-smi -q",
           .confirm = "Under load, `nvidia-smi -q -d TEMPERATURE,PERFORMANCE` shows a thermal slowdown on "
                      "this GPU. It does not disturb the job.",
           .action =
               "Drain the host at the next checkpoint, and have this GPU's heatsink and airflow checked."},
      .owner = Owner::kHardware,
      .drain = Drain::kAlways,
      .rerun = Rerun::kHelpsElsewhere,
      .shown_by = Telemetry::kGpuMetrics,
      .needs = {kSmClockField,
                {kDcgmCounters, "DCGM_FI_DEV_GPU_TEMP, gauge, GPU temperature (C)."},
                kThrottleField},
      .classes = {CauseClass::kSlowsOneRank},
      .slows = Mechanism::kComputation,
      .remedy = {"thermal", Repair::kTicket, Urgency::kAfterTheJob},
      .follows_from = {{Reach::kPart, {"gpu.lost"_cause}}},
      .retest = Retest{CheckLevel::kLoad}};
}

CauseSpec GpuPowerCause() {
  return {.id = kGpuPower,
          .texts = {.predicate = "is clocked down while cool",
                    .needs = "GPU clock and temperature under load (dcgm-exporter), or nvidia-smi -q",
                    .confirm = "`nvidia-smi -q -d POWER,PERFORMANCE,CLOCK` shows a power brake, a lower "
                               "limit or a locked clock. It does not disturb the job.",
                    .action = "Drain the host. Check its power supplies, then its power limit and clock "
                              "settings. The GPUs need no RMA."},
          .owner = Owner::kHardware,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kGpuMetrics,
          .needs = {kSmClockField,
                    {kDcgmCounters, "DCGM_FI_DEV_ENFORCED_POWER_LIMIT, gauge, Power limit (W)."},
                    kThrottleField},
          .classes = {CauseClass::kSlowsOneRank},
          .slows = Mechanism::kComputation,
          .follows_from = {{Reach::kPart, {"gpu.lost"_cause}}},
          .retest = Retest{CheckLevel::kLoad}};
}

constexpr double kLowClockShare = TriggerOf(Signal::kSmClock).factor;
// With a throttle reason set, or at the slowdown temperature, a smaller drop is no noise.
constexpr double kLowClockShareWhenFlagged = 0.97;
// At the same power cap, poorer silicon runs this much slower and is still healthy.
constexpr double kSiliconSpreadShare = 0.85;
constexpr double kLoadedUtilisation = TriggerOf(Signal::kGpuUtilisation).floor;
constexpr std::uint64_t kThermalReasons = kThrottleSoftwareThermal | kThrottleHardwareThermal;
constexpr std::uint64_t kFaultReasons = TriggerOf(Signal::kThrottleReasons).bits;

std::uint64_t Bits(double reasons) { return static_cast<std::uint64_t>(std::clamp(reasons, 0.0, 65535.0)); }

std::string NameReasons(std::uint64_t reasons) {
  if ((reasons & kThermalReasons) != 0) return "a thermal slowdown";
  return (reasons & kThrottlePowerBrake) != 0 ? "the hardware power brake" : "a hardware slowdown";
}

Curve LoadedClocks(const RuleInput& input, PartIndex gpu) {
  Curve clocks = Within(input.series.CurveOf(gpu, Signal::kSmClock), input.symptom.running);
  const Curve utilisation = input.series.CurveOf(gpu, Signal::kGpuUtilisation);
  std::erase_if(clocks, [&](const Point& clock) {
    const Point* const load = PointAt(utilisation, clock.to);
    return load == nullptr || load->value < kLoadedUtilisation;
  });
  return clocks;
}

// Lower clocks at the same power are the cap at work on a heavier load. Lower clocks and lower power are not.
bool DrawsLess(const RuleInput& input, PartIndex gpu, const Episode& low, bool than_own_past) {
  const Curve power = input.Running(gpu, Signal::kGpuPower);
  const std::optional<double> now = MedianWithin(power, low.span);
  const std::optional<double> reference = than_own_past ? MedianWithin(power, {.to = low.span.from})
                                                        : input.Peers(gpu, Signal::kGpuPower, low.span).first;
  return now && reference && *now < 0.95 * *reference;
}

// The GPUs of one model that share their work.
struct PeerGroup {
  std::vector<const Curve*> clocks;
  double usual_mhz = 0;

  // The upper quartile, since the slow GPUs may be half of a small job.
  double MhzWithin(const Interval& span) const {
    std::vector<double> levels;
    for (const Curve* const curve : clocks) {
      if (const std::optional<double> level = MedianWithin(*curve, span)) levels.push_back(*level);
    }
    return Quantile(std::move(levels), 0.75).value_or(0);
  }
};

// Heat and a power limit need different repairs, so a slow GPU with no temperature is accused of neither.
void DoubtSlowGpu(const RuleInput& input, PartIndex gpu, const Episode& low, Judgements& out) {
  out.doubts.push_back({kGpuThermal, input.Compare(Layer::kGpu, gpu, Signal::kSmClock, low)});
  out.doubts.push_back(
      {kGpuPower,
       {Layer::kGpu,
        fmt::format("{} has no temperature to tell heat from a power limit", Spoken(input.graph, gpu)),
        low.origin}});
}

// A fall too small for any threshold. It counts when it came with a slowdown, stands out from this GPU's own
// noise, and spared its peers.
std::optional<Episode> FindFaintFall(const RuleInput& input, const Curve& clocks, const PeerGroup& peers) {
  if (!input.symptom.slowdown || peers.clocks.size() < 2) return std::nullopt;
  Curve costs = clocks;
  for (Point& point : costs) point.value = 1 / std::max(point.value, 1.0);
  const std::optional<Shift> fall =
      FindSlowdown(costs, FindLevels(Values(costs), {.parts = peers.clocks.size()}));
  if (!fall || !input.SlowedAt(fall->slowdown.span.from)) return std::nullopt;
  const Interval& span = fall->slowdown.span;
  if (peers.MhzWithin(span) * (1 + fall->slowdown.fraction / 2) < peers.MhzWithin({.to = span.from}))
    return std::nullopt;
  const auto index = [&](Time time) {
    return static_cast<std::size_t>(std::ranges::upper_bound(clocks, time, {}, &Point::to) - clocks.begin());
  };
  return index(span.from) < index(span.to)
             ? std::optional(EpisodeOf(clocks, index(span.from), index(span.to)))
             : std::nullopt;
}

// Work that is all computation takes longer in the ratio of the clocks.
Cost CostOfClock(const Episode& low, double usual_mhz) {
  const double share = Quantile(Values(Within(low.curve, low.span)), 0.1).value_or(low.level) / usual_mhz;
  return Cost::OfLostShare(std::max(1 - share, 0.0), "a clock at " + Percent(share));
}

std::optional<Suspect> JudgeOverTime(const RuleInput& input, PartIndex gpu, const Curve& clocks,
                                     const PeerGroup& peers, Judgements& out) {
  const HeatSensor sensor = HeatSensorOf(input, gpu);
  const Curve reasons = input.series.CurveOf(gpu, Signal::kThrottleReasons);
  const auto reasons_at = [&](Time time) {
    const Point* const point = PointAt(reasons, time);
    return point == nullptr ? 0 : Bits(point->value) & kFaultReasons;
  };
  const Curve temperatures = input.Running(gpu, sensor.signal);
  const auto has_reason_at = [&](Time time) {
    const Point* const celsius = PointAt(temperatures, time);
    return reasons_at(time) != 0 || (celsius != nullptr && celsius->value >= sensor.hot_celsius);
  };
  const double own_past_mhz =
      MedianWithin(clocks, {.to = clocks[std::min<std::size_t>(clocks.size() - 1, 6)].to}).value_or(0);
  const double reference = std::max(peers.usual_mhz, own_past_mhz);
  std::optional<Episode> low = FindEpisode(clocks, [&](const Point& clock) {
    return clock.value < reference * (has_reason_at(clock.to) ? kLowClockShareWhenFlagged : kLowClockShare);
  });
  // When every GPU is throttled from the start, only their own word shows it.
  if (!low) low = FindEpisode(clocks, [&](const Point& clock) { return reasons_at(clock.to) != 0; });
  // A shallow fall crosses the threshold only now and then, and lasts as long as its reason.
  if (low && low->level > reference * kLowClockShare) {
    const auto whole = FindEpisode(clocks, [&](const Point& clock) { return has_reason_at(clock.to); });
    if (whole && !whole->standing && whole->span.Contains(low->span.from)) low = whole;
  }
  const bool faint = !low;
  if (faint) low = FindFaintFall(input, clocks, peers);
  if (!low) return std::nullopt;

  const Curve during = Within(reasons, low->span);
  const auto flag = std::ranges::find_if(
      during, [](const Point& point) { return (Bits(point.value) & kFaultReasons) != 0; });
  const std::uint64_t flags = flag == during.end() ? 0 : Bits(flag->value);

  // A GPU that is throttled on and off cools down in between.
  const std::optional<double> celsius = Quantile(Values(Within(temperatures, low->span)), 0.75);
  const bool hot =
      celsius >= sensor.hot_celsius ||
      MedianWithin(input.Running(gpu, Signal::kMemoryTemperature), low->span) >= HotMemoryCelsius(input, gpu);
  if (flags == 0 && !hot) {
    const double peers_mhz = peers.MhzWithin(low->span);
    const bool below_peers =
        low->level < peers_mhz * kLowClockShare &&
        (low->level < peers_mhz * kSiliconSpreadShare || DrawsLess(input, gpu, *low, false));
    const bool held_down = below_peers || DrawsLess(input, gpu, *low, true);
    if (held_down && !celsius && !faint) DoubtSlowGpu(input, gpu, *low, out);
    if (!held_down || !celsius) return std::nullopt;
  }

  const bool thermal = (flags & kThermalReasons) != 0 || (hot && (flags & kThrottlePowerBrake) == 0);
  Suspect suspect = Slowing(thermal ? kGpuThermal : kGpuPower, gpu, *low,
                            input.Compare(Layer::kGpu, gpu, Signal::kSmClock, *low));
  suspect.effect.exposure = Exposure::kCertain;
  suspect.effect.nature = FaultIf(!faint);
  // One that is throttled from the start, as all its peers are, has nothing to be compared with.
  if (!low->standing || low->level < reference * kLowClockShareWhenFlagged)
    suspect.cost = CostOfClock(*low, reference);
  suspect.severity = clocks;
  for (Point& point : suspect.severity) point.value = -point.value;
  if (celsius) {
    const Episode heat{
        .span = low->span, .level = *celsius, .origin = Within(temperatures, low->span).back().origin};
    suspect.facts.push_back(input.Compare(Layer::kGpu, gpu, sensor.signal, heat));
    suspect.supports.Add(Support::kSecondSignal, hot);
  }
  if (flags != 0) {
    suspect.sign = Sign::kReported;
    suspect.Corroborate({Layer::kGpu, "its throttle reasons show " + NameReasons(flags), flag->origin});
  }
  if (const std::optional<Reading> limit = input.series.Latest(gpu, Signal::kPowerLimit); limit && !thermal) {
    const Fact fact = input.Compare(Layer::kGpu, gpu, Signal::kPowerLimit,
                                    {.span = low->span, .level = limit->value, .origin = limit->origin});
    if (limit->value < input.Peers(gpu, Signal::kPowerLimit, low->span).first) suspect.Corroborate(fact);
  }
  return suspect;
}

// One reading cannot be compared with anything, so only the GPU's own word counts.
std::optional<Suspect> JudgeSnapshot(const RuleInput& input, PartIndex gpu) {
  const std::optional<Reading> reasons = input.series.Latest(gpu, Signal::kThrottleReasons);
  const std::uint64_t flags = reasons ? Bits(reasons->value) & kFaultReasons : 0;
  if (!reasons || flags == 0) return std::nullopt;
  const std::optional<Reading> clock = input.series.Latest(gpu, Signal::kSmClock);
  const HeatSensor sensor = HeatSensorOf(input, gpu);
  const std::optional<Reading> celsius = input.series.Latest(gpu, sensor.signal);
  const bool hot = celsius && celsius->value >= sensor.hot_celsius;
  // Drivers set the software thermal bit on some cool, idle cards.
  if (flags == kThrottleSoftwareThermal && celsius && celsius->value < sensor.hot_celsius - 15 &&
      input.series.Latest(gpu, Signal::kMemoryTemperature).value_or(Reading{}).value <
          HotMemoryCelsius(input, gpu) - 15) {
    return std::nullopt;
  }
  const std::string text = fmt::format("{} reports {}{}{}", Spoken(input.graph, gpu), NameReasons(flags),
                                       clock ? fmt::format(", at {:.0f} MHz", clock->value) : "",
                                       celsius ? fmt::format(" and {:.0f} C", celsius->value) : "");
  const bool thermal = (flags & kThermalReasons) != 0 || (hot && (flags & kThrottlePowerBrake) == 0);
  return Suspect{.cause = thermal ? kGpuThermal : kGpuPower,
                 .part = gpu,
                 .sign = Sign::kReported,
                 .effect = {.harm = Harm::kSlows, .exposure = Exposure::kCertain},
                 .facts = {{Layer::kGpu, text, reasons->origin}}};
}

// A power brake on every GPU is the chassis's.
void AddForHost(const RuleInput& input, PartIndex host, std::vector<Suspect> suspects, std::size_t judged,
                Judgements& out) {
  const auto braked = static_cast<std::size_t>(std::ranges::count(suspects, kGpuPower, &Suspect::cause));
  if (braked > 1 && braked == judged) {
    suspects.resize(1);
    suspects[0].part = host;
    const Fact all{
        Layer::kHost,
        fmt::format("all {} of {} are throttled alike", Count(braked, "GPU"), input.graph[host].name),
        suspects[0].facts[0].origin};
    suspects[0].facts.insert(suspects[0].facts.begin(), all);
  }
  out.suspects.insert(out.suspects.end(), suspects.begin(), suspects.end());
}

Judgements JudgeGpuClocks(const RuleInput& input) {
  Judgements out;
  const Graph& graph = input.graph;
  std::map<PartIndex, Curve> clocks;
  std::map<std::string, PeerGroup> groups;  // By model.
  for (const PartIndex gpu : input.series.PartsWith(Signal::kSmClock)) {
    Curve loaded = LoadedClocks(input, gpu);
    if (loaded.size() < kSustainedPoints) continue;
    const Curve& kept = clocks[gpu] = std::move(loaded);
    // Outside a job or a check, GPUs run different work, and a lower clock than a neighbour's means nothing.
    if ((input.evidence.job || input.evidence.IsNodeCheck()) && input.path.Holds(gpu) != OnPath::kNo)
      groups[graph[gpu].model].clocks.push_back(&kept);
  }
  for (auto& [model, group] : groups) group.usual_mhz = group.MhzWithin({});
  const PeerGroup alone;

  for (const PartIndex host : graph.OfKind(PartKind::kHost)) {
    std::vector<Suspect> suspects;
    std::size_t judged = 0;
    for (const PartIndex gpu : graph.Children(host, PartKind::kGpu)) {
      const auto loaded = clocks.find(gpu);
      if (loaded == clocks.end() && input.series.Of(gpu, Signal::kThrottleReasons).empty()) continue;
      const PeerGroup& peers = input.path.Holds(gpu) == OnPath::kNo ? alone : groups[graph[gpu].model];
      std::optional<Suspect> suspect = loaded == clocks.end()
                                           ? JudgeSnapshot(input, gpu)
                                           : JudgeOverTime(input, gpu, loaded->second, peers, out);
      if (suspect) suspects.push_back(std::move(*suspect));
      ++judged;
      out.checked[kGpuThermal].insert(gpu);
      out.checked[kGpuPower].insert(gpu);
    }
    AddForHost(input, host, std::move(suspects), judged, out);
  }
  return out;
}

}  // namespace

Rule GpuClocksRule() { return {{GpuThermalCause(), GpuPowerCause()}, JudgeGpuClocks}; }

}  // namespace walkdown::inline diagnose
