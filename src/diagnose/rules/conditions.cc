// What a kernel, a service or a tool says outright of a part. Its reader has given it a cause and a weight.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "diagnose/catalogue.h"
#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules What one line of a host's log shows
/// Each known message has a weight.
///
/// - A `proof` is a root cause, and drains the host if [its cause](catalogue.md#causes) asks for that.
///   Examples are a GPU that is off the bus, a failed remap, a panic, a multi-bit DIMM error and a removed
///   NVMe controller.
/// - A `minor` fault is a root cause, and drains nothing. Examples are Xid 94 alone, a pending remap, one
///   failed initialisation and a file server that does not answer.
/// - A `symptom` is quoted in an inconclusive verdict. Examples are one soft lock-up, a fatal AER error with
///   no GPU below it and an unknown Xid.
/// - A `warning` is only that. An example is a flood of corrected DIMM or PCIe errors.
///
/// An AER error is given to the GPU below the bridge, an NFS or Lustre error to the mount, and an IOMMU fault
/// to the host's settings. Only the last state of each NFS server, each Lustre target and Fabric Manager
/// counts.
///
/// With no job, age is measured from the log's last line. An application's Xid, an OOM kill and whatever is
/// less than a proof are ignored after a day. A broken part stays broken until a reboot. A panic or a machine
/// check counts for a day after its reboot.

namespace walkdown::inline diagnose {
namespace {

CauseSpec GpuDiagnosticCause() {
  return {
      .id = "gpu.diagnostic"_cause,
      .texts = {.predicate = "failed a diagnostic",
                .needs = "the output of dcgmi diag",
                .confirm = "Run `dcgmi diag -r 3` again on the idle host: the same GPU fails the same test.",
                .action = "Drain the host, and open a hardware ticket with the diagnostic's output."},
      .owner = Owner::kHardware,
      .drain = Drain::kAlways,
      .rerun = Rerun::kHelpsElsewhere,
      .shown_by = Telemetry::kGpuMetrics,
      .locus = Locus::kGpu,
      .needs = {{kFilesGiven, "dcgmi diag -r 2, on an idle host"}},
      .classes = {CauseClass::kSlowsOneRank},
      .recovery = {.when = EndsWhen::kPartWorks},
      .follows_from = {{Reach::kPart, {CauseClass::kGpuFailure, "gpu.thermal"_cause, "gpu.power"_cause}}},
      .retest = Retest{CheckLevel::kQuick}};
}

CauseSpec HostMemoryCause() {
  return {
      .id = "host.memory"_cause,
      .texts = {.predicate = "has an uncorrected memory or machine-check error",
                .needs = "the whole kernel log",
                .confirm = "`ras-mc-ctl --errors` or `ipmitool sel elist` on the host names the DIMM or "
                           "the CPU. It does not disturb the job.",
                .action = "Drain the host, and open a hardware ticket for the DIMM or CPU that is named."},
      .owner = Owner::kHardware,
      .drain = Drain::kAlways,
      .rerun = Rerun::kHelpsElsewhere,
      .shown_by = Telemetry::kKernelLog,
      .locus = Locus::kHost,
      .needs = {{kFilesGiven, "dmesg --time-format iso"}},
      .classes = {CauseClass::kKillsProcess, CauseClass::kFailedPart},
      .remedy = {.urgency = Urgency::kAtOnce},
      .recovery = {.when = EndsWhen::kPartWorks},
      .explains = {{Reach::kDevice, {"host.down"_cause}}}};
}

CauseSpec ConfigPcieCause() {
  return {.id = "config.pcie"_cause,
          .texts = {.predicate = "has an IOMMU or ACS setting that breaks peer-to-peer transfers",
                    .needs = "the whole kernel log",
                    .confirm = "Rerun with NCCL_P2P_DISABLE=1: the faults stop. This needs a restart.",
                    .action = "Boot the host with iommu=pt, and switch ACS off on the PCIe bridges above its "
                              "GPUs and NICs. The GPU is not faulty."},
          .owner = Owner::kPlatform,
          .drain = Drain::kNever,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kKernelLog,
          .locus = Locus::kHost,
          .needs = {{kFilesGiven, "dmesg --time-format iso"}},
          .classes = {CauseClass::kCutsTraffic},
          .follows_from = {{Reach::kDevice, {CauseClass::kGpuFailure}}},
          .explains = {{Reach::kWholeJob, {"rank.stuck"_cause}}}};
}

// The conditions of each cause and part since it was last clear, in order.
using StandingConditions = std::map<std::pair<CauseId, PartIndex>, std::vector<const Event*>>;

StandingConditions FindStanding(const RuleInput& input, Judgements& out) {
  StandingConditions standing;
  for (const Event& event : input.evidence.events) {
    if (event.kind != EventKind::kCondition || !input.catalogue.Knows(event.cause)) continue;
    if (event.weight < Weight::kClear) {
      if (StillMatters(input, event)) standing[{event.cause, event.part}].push_back(&event);
      continue;
    }
    if (event.weight == Weight::kClear) out.checked[event.cause].insert(event.part);
    // An outage that ended may still have ended a job.
    const auto earlier = standing.find({event.cause, event.part});
    if (earlier == standing.end()) continue;
    const std::optional<Time> stop = input.symptom.stop ? input.symptom.stop->onset : std::nullopt;
    std::erase_if(earlier->second, [&](const Event* one) {
      const bool during = stop && one->time && event.time &&
                          Interval{*one->time, *event.time}.Widened(kSameMoment).Contains(*stop);
      const bool ordered = (one->time && event.time) || one->origin.source == event.origin.source;
      return ordered && !during && one->peer == event.peer;
    });
  }
  return standing;
}

Suspect SuspectOf(const RuleInput& input, const std::vector<const Event*>& events) {
  constexpr std::size_t kMostFacts = 4;
  const Weight weight = std::ranges::min(events, {}, &Event::weight)->weight;
  std::vector<const Event*> weighty;
  std::ranges::copy_if(events, std::back_inserter(weighty),
                       [&](const Event* one) { return one->weight == weight; });
  const Event& event = NearestStop(input, weighty);
  const CauseSpec& spec = input.catalogue[event.cause];
  // An adapter or a port cannot tell which end of its cable is at fault.
  const bool of_cable = spec.owner == Owner::kNetwork;
  Suspect suspect =
      Stopping(input, event.cause, of_cable ? input.LinkAt(event.part, event.time) : event.part, event);
  suspect.predicate = event.predicate;
  suspect.quote = Excerpt(event.text, 200);
  suspect.spares_host = weight != Weight::kProof;
  suspect.joins_its_like = true;
  const PartKind kind = input.graph[event.part].kind;
  const bool kills = spec.Is(CauseClass::kKillsProcess);
  // A cause that a job's log shows is one that ends jobs.
  if (!kills && !spec.Is(CauseClass::kCutsTraffic) && spec.shown_by != Telemetry::kJobLog)
    suspect.effect.harm = Harm::kSlows;
  suspect.effect.exposure = CertainIf(kills && weight == Weight::kProof);
  if (kind == PartKind::kDisk && weight == Weight::kProof)
    suspect.action = "Drain the host, save `smartctl -x` of the disk, and replace it.";
  // The driver says this of the host whenever any of its GPUs has failed.
  if (kind == PartKind::kHost && (event.cause == "gpu.driver"_cause || event.cause == "gpu.lost"_cause))
    suspect.stands_down_for = {
        Reach::kDevice, {"gpu.lost"_cause, "gpu.memory"_cause, "gpu.driver"_cause, "nvlink.down"_cause}};
  // A GPU that fails to initialise, or is reset, says so after its Xid too.
  if (kind == PartKind::kGpu && event.cause == "gpu.driver"_cause && weight != Weight::kProof)
    suspect.stands_down_for = {Reach::kPart, {CauseClass::kGpuFailure}};
  if (weight == Weight::kWarning) suspect.effect = {.nature = Nature::kLatent};
  std::set<std::string_view> told{event.text};
  for (const Event* const other : events) {
    if (suspect.facts.size() < kMostFacts && told.insert(other->text).second)
      suspect.facts.push_back(Retell(input, *other));
  }
  return suspect;
}

// Cables do not fail on many hosts at once by themselves.
void SpareHostsOfFailedSwitch(const Graph& graph, std::vector<Suspect>& suspects) {
  constexpr std::size_t kHostsForOneCause = 3;
  std::set<std::optional<PartIndex>> hosts;
  const auto is_down = [](const Suspect& suspect) { return suspect.cause == "link.down"_cause; };
  for (const Suspect& suspect : suspects) {
    if (is_down(suspect)) hosts.insert(graph.HostOf(suspect.part));
  }
  for (Suspect& suspect : suspects) {
    if (hosts.size() < kHostsForOneCause || !is_down(suspect)) continue;
    suspect.spares_host = true;
    suspect.action =
        fmt::format("Links are down on {} hosts, so check their switch and its power first.", hosts.size());
  }
}

Judgements JudgeConditions(const RuleInput& input) {
  Judgements out;
  for (const CauseId cause : {"host.memory"_cause, "config.pcie"_cause})
    CheckedInKernelLogs(input, cause, out);
  for (const auto& [key, events] : FindStanding(input, out)) {
    if (events.empty()) continue;
    const Event& first = *std::ranges::min(events, {}, &Event::weight);
    if (first.weight == Weight::kSymptom) {
      // Beside a job, a line that only has an uptime may be months old.
      if (!input.evidence.job || first.time || !first.uptime)
        out.doubts.push_back({first.cause, Retell(input, first)});
    } else {
      out.suspects.push_back(SuspectOf(input, events));
    }
  }
  SpareHostsOfFailedSwitch(input.graph, out.suspects);
  return out;
}

}  // namespace

Rule ConditionsRule() {
  return {{GpuDiagnosticCause(), HostMemoryCause(), ConfigPcieCause()}, JudgeConditions};
}

}  // namespace walkdown::inline diagnose
