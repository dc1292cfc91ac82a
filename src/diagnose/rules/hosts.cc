// host.cpu, host.oom and host.clock.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `host.cpu`, `host.oom` and `host.clock`
/// - A host is short of CPU when its pressure or steal is 5%, and four times its peers'. Pressure on every
///   host is the job's own load.
/// - An OOM kill counts when it fits the job's end, or when the scheduler reports it. One that the job
///   survived does not.
/// - A clock is wrong when it is unsynchronised, or {kWrongClock} from the scraper's.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kHostCpu("host.cpu");
constexpr CauseId kHostOom("host.oom");
constexpr CauseId kHostClock("host.clock");

CauseSpec HostCpuCause() {
  return {.id = kHostCpu,
          .texts = {.predicate = "is short of CPU",
                    .needs = "CPU pressure or steal over time (node_exporter)",
                    .confirm =
                        "`top` on the host shows what competes with the ranks. It does not disturb the job.",
                    .action = "Stop the competing process, or correct the job's CPU binding and limits. The "
                              "hardware is fine."},
          .owner = Owner::kPlatform,
          .drain = Drain::kIfItMayBeHardware,
          .rerun = Rerun::kMayHelp,
          .shown_by = Telemetry::kHostMetrics,
          .needs = {{kNodeExporterFlags, "--collector.pressure"}},
          .classes = {CauseClass::kSlowsWholeHost},
          .slows = Mechanism::kStarvesInput,
          .follows_from = {{Reach::kDevice, {"storage.slow"_cause}}}};
}

CauseSpec HostOomCause() {
  return {.id = kHostOom,
          .texts = {.predicate = "ran out of memory and killed a process",
                    .needs = "the kernel log, or node_vmstat_oom_kill",
                    .confirm = "`dmesg -T | grep -i 'killed process'` on the host names a process of the "
                               "job. It does not disturb the job.",
                    .action = "Lower the job's host memory use (data loader workers, pinned buffers), or "
                              "raise its limit. Drain no host."},
          .owner = Owner::kJob,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kKernelLog,
          .locus = Locus::kHost,
          .needs = {{kNodeExporterFlags, "--collector.vmstat"}},
          .classes = {CauseClass::kKillsProcess, CauseClass::kFailedPart}};
}

CauseSpec HostClockCause() {
  return {
      .id = kHostClock,
      .texts = {.predicate = "has a wrong or unsynchronised clock",
                .needs = "node_time_seconds or node_timex_* (node_exporter)",
                .confirm = "`chronyc tracking` on the host shows the offset or a lost source. It does not "
                           "disturb the job.",
                .action =
                    "Restore time synchronisation between jobs: stepping the clock can break a running one."},
      .owner = Owner::kPlatform,
      .drain = Drain::kNever,
      .rerun = Rerun::kMayHelp,
      .shown_by = Telemetry::kHostMetrics,
      .needs = {{kNodeExporterFlags, "--collector.time --collector.timex"}}};
}

constexpr double kStarvedShare = TriggerOf(Signal::kCpuPressure).floor;
constexpr double kOverUsual = TriggerOf(Signal::kCpuPressure).factor;
// The scrape's own delay hides smaller offsets, and they cannot reorder an incident's events.
constexpr Duration kWrongClock = 2s;
// The kernel's own estimate has no such delay. NTP normally holds a few milliseconds. An agent sends a
// limit of its own.
constexpr double kLargeOffsetSeconds = 0.1;

void JudgeCpu(const RuleInput& input, PartIndex host, Judgements& out) {
  std::optional<Suspect> suspect;
  for (const Signal signal : {Signal::kCpuPressure, Signal::kCpuSteal}) {
    const Curve waiting = input.Running(host, signal);
    if (waiting.size() >= kSustainedPoints) out.checked[kHostCpu].insert(host);
    std::optional<Episode> starved = FindRise(waiting, kStarvedShare, kOverUsual);
    const bool faint = !starved;
    if (faint) starved = input.FaintRise(host, signal);
    if (!starved) continue;
    // What every host does, or a lone one always did, is the job's own load.
    const auto [usual, peers] = input.Peers(host, signal, starved->span);
    if (peers == 0 ? starved->standing : starved->level < kOverUsual * usual) continue;
    const Fact fact = input.Compare(Layer::kHost, host, signal, *starved);
    if (suspect) {
      suspect->Corroborate(fact);
    } else {
      suspect = Slowing(kHostCpu, host, *starved, fact);
      suspect->effect.nature = FaultIf(!faint);
      // The kernel averages over the busy CPUs, and the rank's may be the worst.
      suspect->cost = Cost::OfLostShare(
          2 * starved->Peak(), fmt::format("waiting for a CPU {} of the time", Percent(starved->Peak())));
    }
  }
  if (suspect) out.suspects.push_back(std::move(*suspect));
}

void JudgeMemory(const RuleInput& input, PartIndex host, const std::vector<const Event*>& kills,
                 Judgements& out) {
  if (input.series.CurveOf(host, Signal::kOomKills).size() > 1) out.checked[kHostOom].insert(host);
  const std::optional<Point> counted = FirstIncrease(input, host, Signal::kOomKills);
  if (kills.empty() && !counted) return;
  if (kills.empty()) {
    out.suspects.push_back({.cause = kHostOom, .part = host, .effect = {.harm = Harm::kStops}});
  } else {
    AddStopping(input, kHostOom, host, kills, out);
  }
  // The victim may be any process, so the kill matters only if it fits the job's end.
  Suspect& suspect = out.suspects.back();
  suspect.effect.exposure = CertainIf(suspect.supports.Has(Support::kTiedToStop));
  suspect.effect.nature = FaultIf(!input.evidence.job);
  if (!counted) return;
  suspect.supports.Add(Support::kSecondSignal, !kills.empty());
  suspect.facts.push_back(
      {Layer::kHost,
       fmt::format("the out-of-memory kills of {} rose by {} at {}", input.graph[host].name,
                   Figure(Total({*counted})), ClockTime(counted->Middle())),
       counted->origin});
  if (!suspect.onset) suspect.onset = counted->Middle();
}

void JudgeClock(const RuleInput& input, PartIndex host, Judgements& out) {
  const std::string& name = input.graph[host].name;
  const auto measured = input.evidence.clocks.find(host);
  const std::optional<Reading> synced = input.series.Latest(host, Signal::kClockSynced);
  const std::optional<Reading> offset = input.series.Latest(host, Signal::kClockOffset);
  if (measured != input.evidence.clocks.end() || synced) out.checked[kHostClock].insert(host);
  std::vector<Fact> facts;
  if (measured != input.evidence.clocks.end() && std::chrono::abs(measured->second.ahead) > kWrongClock) {
    const Duration ahead = measured->second.ahead;
    facts.push_back(
        {Layer::kHost,
         fmt::format("the clock of {} is {} {} the scraper's; its logs were corrected by that much", name,
                     FormatDuration(std::chrono::abs(ahead)), ahead > 0s ? "ahead of" : "behind"),
         measured->second.origin});
  }
  if (synced && synced->value == 0)
    facts.push_back({Layer::kHost, fmt::format("the kernel of {} reports no time synchronisation", name),
                     synced->origin});
  const std::optional<Reading> limit = input.series.Latest(host, Signal::kClockLimit);
  if (offset && std::abs(offset->value) > (limit ? limit->value : kLargeOffsetSeconds)) {
    facts.push_back({Layer::kHost,
                     fmt::format("{} is {} off its time source", name,
                                 FormatDuration(FromSeconds(std::abs(offset->value)))),
                     offset->origin});
  }
  if (!facts.empty())
    out.suspects.push_back({.cause = kHostClock,
                            .part = host,
                            .sign = Sign::kReported,
                            .supports = Supports().Add(Support::kSecondSignal, facts.size() > 1),
                            .facts = facts});
}

Judgements JudgeHosts(const RuleInput& input) {
  Judgements out;
  CheckedInKernelLogs(input, kHostOom, out);
  std::map<PartIndex, std::vector<const Event*>> kills;
  for (const Event& event : input.evidence.events) {
    if (event.kind == EventKind::kOomKill && StillMatters(input, event)) kills[event.part].push_back(&event);
  }
  for (const PartIndex host : input.graph.OfKind(PartKind::kHost)) {
    JudgeCpu(input, host, out);
    JudgeMemory(input, host, kills[host], out);
    JudgeClock(input, host, out);
  }
  return out;
}

}  // namespace

Rule HostsRule() { return {{HostCpuCause(), HostOomCause(), HostClockCause()}, JudgeHosts}; }

}  // namespace walkdown::inline diagnose
