// nvlink.degraded and nvlink.saturated.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.h"
#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/nvlink_capacity.h"
#include "diagnose/rules/registry.h"

/// @rules `nvlink.degraded` and `nvlink.saturated`
/// - A link is degraded when its replays, recoveries or CRC errors rise, or when it is slower than its
///   siblings. Old counts do not count, and neither does a rate that is {kEchoShare percent} of another
///   link's.
/// - Links are saturated when traffic on a few hosts rises by half as the job slows, to
///   {kSaturatedShare percent} of their capacity. The same rise on most hosts is the job's own.
/// - A link carries data at {kNvlinkPayloadShare percent} of the speed that it reports, because the counters
///   leave out headers. The speed comes from the agent or `nvidia-smi nvlink -s`, or else from the model, for
///   SXM boards from V100 to B300. When it is unknown, the rise alone counts and the finding says so.
/// - DCGM's `NVLINK_BANDWIDTH` and `NVLINK_THROUGHPUT` fields add both directions, so they are halved.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kNvlinkDegraded("nvlink.degraded");
constexpr CauseId kNvlinkSaturated("nvlink.saturated");

CauseSpec NvlinkDegradedCause() {
  return {
      .id = kNvlinkDegraded,
      .texts =
          {.predicate = "is retrying NVLink transfers or running slow",
           .needs = "NVLink error counters over time (DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL)",
           .confirm = "Run `nvidia-smi nvlink -e` twice, a minute apart, under load: only this link's counts "
                      "rise. It does not disturb the job.",
           .action =
               "Drain the host at the next checkpoint, and have this link reseated or its board replaced."},
      .owner = Owner::kHardware,
      .drain = Drain::kAlways,
      .rerun = Rerun::kHelpsElsewhere,
      .shown_by = Telemetry::kGpuMetrics,
      .needs = {{kDcgmCounters, "DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL, counter, NVLink replays."},
                {kDcgmCounters, "DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL, counter, NVLink recoveries."},
                {kDcgmCounters,
                 "DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL, counter, NVLink CRC errors."}},
      .classes = {CauseClass::kSlowsOneRank, CauseClass::kSlowsNvlink},
      .slows = Mechanism::kNvlink,
      .remedy = {"fabric", Repair::kReset, Urgency::kAfterTheJob},
      .follows_from = {{Reach::kPart, {"gpu.lost"_cause}},
                       {Reach::kDevice, {"gpu.lost"_cause, "nvlink.down"_cause, "nvswitch.error"_cause}}}};
}

CauseSpec NvlinkSaturatedCause() {
  return {
      .id = kNvlinkSaturated,
      .texts =
          {.predicate = "carries NVLink traffic that crowds the job out",
           .needs = "NVLink throughput over time (DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL)",
           .confirm = "`nvidia-smi pmon -c 5` on the host shows a process that is not the job's. It does not "
                      "disturb the job.",
           .action =
               "Move the neighbouring workload, or give the job the host to itself. The hardware is fine."},
      .owner = Owner::kPlatform,
      .drain = Drain::kNever,
      .rerun = Rerun::kHelpsElsewhere,
      .shown_by = Telemetry::kGpuMetrics,
      .needs = {{kDcgmCounters, "DCGM_FI_PROF_NVLINK_TX_BYTES, gauge, NVLink bytes sent a second."}},
      .classes = {CauseClass::kSlowsWholeHost, CauseClass::kSlowsNvlink},
      .slows = Mechanism::kNvlink};
}

// The far end of a bad link, and links that share its traffic, count a small echo of its errors.
constexpr double kEchoShare = 0.1;

// DCGM sums a GPU's links. In `nvidia-smi nvlink -e`, the link at fault holds at least the rise that DCGM
// saw; another may hold a larger count from long ago.
std::optional<std::pair<PartIndex, Reading>> LinkThatRose(const RuleInput& input, PartIndex gpu,
                                                          Signal signal) {
  const double rise = Total(input.series.CurveOf(gpu, signal));
  // Two counts within a fifth of the rise cannot be told apart.
  constexpr double kAlike = 0.2;
  int like_the_rise = 0;
  std::optional<std::pair<PartIndex, Reading>> nearest;
  const auto distance = [&](const Reading& count) { return std::abs(std::log(count.value / rise)); };
  for (const PartIndex link : input.graph.Children(gpu, PartKind::kNvlink)) {
    const std::optional<Reading> count = input.series.Latest(link, signal);
    if (!count || count->value <= 0 || count->value < rise / 4) continue;
    if (!nearest || distance(*count) < distance(nearest->second)) nearest.emplace(link, *count);
    like_the_rise += distance(*count) < kAlike ? 1 : 0;
  }
  return like_the_rise > 1 ? std::nullopt : nearest;
}

// A replay takes microseconds, and each one that is counted may stand for a burst. A recovery retrains the
// link.
Cost CostOfNvlinkErrors(Signal signal, const Episode& rise) {
  const double seconds = signal == Signal::kNvlinkRecoveries ? 10 : 0.005;
  return Cost::OfLostShare(rise.Peak() * seconds,
                           fmt::format("{} {} a second", Figure(rise.Peak()), Describe(signal).name));
}

void JudgeErrorRates(const RuleInput& input, std::map<PartIndex, Suspect>& by_gpu, Judgements& out) {
  for (const Signal signal : {Signal::kNvlinkReplays, Signal::kNvlinkCrcErrors, Signal::kNvlinkRecoveries}) {
    std::vector<std::pair<PartIndex, Episode>> rises;
    for (const PartIndex part : input.series.PartsWith(signal)) {
      const Curve rates = input.Running(part, signal);
      if (rates.size() >= kSustainedPoints) out.checked[kNvlinkDegraded].insert(part);
      if (const std::optional<Episode> rise = input.Rise(part, signal)) rises.emplace_back(part, *rise);
    }
    // Links before GPUs, and the worst first.
    std::ranges::stable_sort(rises, std::greater(), [&](const auto& rise) {
      return std::pair(input.graph[rise.first].kind, rise.second.level);
    });
    for (const auto& [part, rise] : rises) {
      const auto dwarfs = [&, &own = rise](const auto& other) {
        return Coincide(other.second.Onset(), own.Onset()) && own.level < kEchoShare * other.second.level;
      };
      if (std::ranges::any_of(rises, dwarfs)) continue;
      const PartIndex gpu =
          input.graph[part].kind == PartKind::kGpu ? part : input.graph[part].parent.value_or(part);
      const Fact fact = input.Compare(Layer::kNvlink, part, signal, rise);
      const auto [entry, added] = by_gpu.try_emplace(gpu, Slowing(kNvlinkDegraded, part, rise, fact));
      Suspect& suspect = entry->second;
      if (!added) suspect.Corroborate(fact);
      if (Cost cost = CostOfNvlinkErrors(signal, rise); !suspect.cost || cost.most > suspect.cost->most)
        suspect.cost = std::move(cost);
      if (const auto link = suspect.part == gpu ? LinkThatRose(input, gpu, signal) : std::nullopt) {
        suspect.part = link->first;
        suspect.Corroborate({Layer::kNvlink,
                             fmt::format("{} of them are on link {}", Figure(link->second.value),
                                         input.graph[link->first].label),
                             link->second.origin});
      }
    }
  }
}

void JudgeSpeeds(const RuleInput& input, std::map<PartIndex, Suspect>& by_gpu) {
  for (const PartIndex gpu : input.graph.OfKind(PartKind::kGpu)) {
    std::map<PartIndex, Reading> speeds;
    std::vector<double> values;
    for (const PartIndex link : input.graph.Children(gpu, PartKind::kNvlink)) {
      const std::optional<Reading> speed = input.series.Latest(link, Signal::kNvlinkSpeed);
      if (!speed || speed->value <= 0) continue;
      speeds.emplace(link, *speed);
      values.push_back(speed->value);
    }
    const double usual = Median(values).value_or(0);
    for (const auto& [link, speed] : speeds) {
      // A link that lost lanes runs at half its speed or less.
      if (speed.value > 0.75 * usual) continue;
      const std::string text = fmt::format("{} runs at {}B/s; the GPU's other links at {}B/s",
                                           Spoken(input.graph, link), Figure(speed.value), Figure(usual));
      by_gpu.try_emplace(gpu, Suspect{.cause = kNvlinkDegraded,
                                      .part = link,
                                      .sign = Sign::kReported,
                                      .effect = {.harm = Harm::kSlows},
                                      .facts = {{Layer::kNvlink, text, speed.origin}}});
    }
  }
}

void JudgeSignalQuality(const RuleInput& input, std::map<PartIndex, Suspect>& by_gpu) {
  for (const Event& event : input.evidence.events) {
    if (event.fault != FaultClass::kNvlinkMarginal || !StillMatters(input, event)) continue;
    const Fact fact{Layer::kNvlink, Spoken(input.graph, event.part) + " logged a high bit error rate",
                    event.origin};
    const PartIndex gpu = event.link ? input.graph[event.part].parent.value_or(event.part) : event.part;
    by_gpu.try_emplace(gpu, Suspect{.cause = kNvlinkDegraded,
                                    .part = event.part,
                                    .onset = event.time,
                                    .effect = {.harm = Harm::kSlows, .nature = Nature::kNormal},
                                    .facts = {fact}});
  }
}

// A job that slows moves less data. Traffic that rises at that moment, on one host, is somebody else's.
std::optional<Suspect> JudgeNvlinkTraffic(const RuleInput& input, PartIndex part, const Curve& traffic) {
  constexpr Trigger kSurge = TriggerOf(Signal::kNvlinkThroughput);
  constexpr double kOverPeers = 1.2;
  // Transfers wait for each other only on a link that is nearly full.
  constexpr double kSaturatedShare = 0.9;
  const std::optional<double> capacity = NvlinkCapacity(input.evidence, part);
  const double usual = MedianWithin(traffic, {.to = traffic[2 * kSustainedPoints - 1].to}).value_or(0);
  const double least =
      std::max({kSurge.floor, kSurge.factor * usual, kSaturatedShare * capacity.value_or(0)});
  const auto surge = FindEpisode(traffic, [&](const Point& point) { return point.value >= least; });
  if (!surge || surge->standing) return std::nullopt;
  // All the GPUs of one host may carry the surge.
  const bool has_peers = input.evidence.job && input.evidence.job->hosts.size() > 2;
  // A window that begins in a checkpoint makes the job's own traffic look like a surge.
  if (has_peers &&
      surge->level < kOverPeers * input.Peers(part, Signal::kNvlinkThroughput, surge->span).first)
    return std::nullopt;
  Suspect suspect = Slowing(kNvlinkSaturated, part, *surge,
                            input.Compare(Layer::kNvlink, part, Signal::kNvlinkThroughput, *surge));
  suspect.effect.nature = Nature::kNormal;
  const std::string fullness = capacity ? fmt::format("that is {} of the {}B/s that it can carry each way",
                                                      Percent(surge->level / *capacity), Figure(*capacity))
                                        : "its capacity is unknown; `nvidia-smi nvlink -s` gives it";
  suspect.facts.push_back({Layer::kNvlink, fullness, surge->origin});
  return suspect;
}

void JudgeSaturation(const RuleInput& input, Judgements& out) {
  std::map<std::optional<PartIndex>, std::vector<Suspect>> by_host;
  for (const PartIndex part : input.series.PartsWith(Signal::kNvlinkThroughput)) {
    const Curve traffic = input.Running(part, Signal::kNvlinkThroughput);
    if (traffic.size() < 2 * kSustainedPoints) continue;
    out.checked[kNvlinkSaturated].insert(part);
    if (std::optional<Suspect> suspect = JudgeNvlinkTraffic(input, part, traffic))
      by_host[input.graph.HostOf(part)].push_back(std::move(*suspect));
  }
  // On most hosts at once, it is the job that changed what it does.
  if (by_host.size() > 1 && input.evidence.job && 2 * by_host.size() > input.evidence.job->hosts.size())
    return;
  for (auto& [host, suspects] : by_host) {
    const auto is_link = [&](const Suspect& suspect) {
      return input.graph[suspect.part].kind == PartKind::kNvlink;
    };
    const bool one_link = std::ranges::count_if(suspects, is_link) == 1;
    Suspect& suspect = one_link ? *std::ranges::find_if(suspects, is_link) : suspects.front();
    if (!one_link) suspect.part = host.value_or(suspect.part);
    out.suspects.push_back(std::move(suspect));
  }
}

Judgements JudgeNvlinkHealth(const RuleInput& input) {
  Judgements out;
  std::map<PartIndex, Suspect> by_gpu;
  JudgeErrorRates(input, by_gpu, out);
  JudgeSpeeds(input, by_gpu);
  JudgeSignalQuality(input, by_gpu);
  for (auto& [gpu, suspect] : by_gpu) out.suspects.push_back(std::move(suspect));
  JudgeSaturation(input, out);
  return out;
}

}  // namespace

Rule NvlinkHealthRule() { return {{NvlinkDegradedCause(), NvlinkSaturatedCause()}, JudgeNvlinkHealth}; }

}  // namespace walkdown::inline diagnose
