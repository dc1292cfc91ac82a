// gpu.memory, gpu.lost, gpu.driver and job.gpu_error: mostly from Xids.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `gpu.memory`, `gpu.lost`, `gpu.driver` and `job.gpu_error`
/// - A GPU is suspected on [an Xid](catalogue.md#xids), a rising ECC or remap count, the CUDA error that
///   ended the job, the end of its readings alone, or a driver call of the agent's that hangs for it alone. A
///   hung `nvidia-smi -L` names the host.
/// - Xid 63, an old Xid, DCGM's last Xid while it does not change, and a whole exporter that stops are not
///   suspected.
/// - Newer versions of DCGM have no Xid series for a GPU until its first Xid. So a series that appears while
///   the GPU is being read is a new Xid.
/// - Xid 94 drains a host only with a further sign: another memory Xid, a second error later, or a row that
///   waits for its remap.
/// - An Xid 45 that was "caused by previous Xid 149" counts as that Xid. A request for a reset is dropped
///   when another GPU of the host has failed, or a GPU of any host at the same moment.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kGpuMemory("gpu.memory");
constexpr CauseId kGpuLost("gpu.lost");
constexpr CauseId kGpuDriver("gpu.driver");
constexpr CauseId kJobGpuError("job.gpu_error");

CauseSpec GpuMemoryCause() {
  return {.id = kGpuMemory,
          .texts = {.predicate = "has an uncorrectable memory error",
                    .needs = "the kernel log, or DCGM's ECC and remapped-row fields",
                    .confirm = "`nvidia-smi -q -d ECC,ROW_REMAPPER` shows the error and a pending or failed "
                               "remap. It does not disturb the job.",
                    .action = "Drain the host, save nvidia-bug-report.sh, and reset the GPU. A failed remap "
                              "or a repeat makes it an RMA candidate."},
          .owner = Owner::kHardware,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kKernelLog,
          .locus = Locus::kGpu,
          .needs = {{kDcgmCounters, "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL, counter, Uncorrectable ECC errors."},
                    {kDcgmCounters, "DCGM_FI_DEV_ROW_REMAP_FAILURE, gauge, Whether a row remap failed."}},
          .classes = {CauseClass::kKillsProcess, CauseClass::kFailedPart, CauseClass::kGpuFailure},
          .remedy = {"ecc", Repair::kReset, Urgency::kAtOnce},
          .recovery = {.when = EndsWhen::kPartWorks},
          .follows_from = {{Reach::kPart, {"gpu.lost"_cause}}},
          .retest = Retest()};
}

// A GPU that fails takes its links with it, and logs more errors on its way down.
CauseSpec GpuLostCause() {
  return {.id = kGpuLost,
          .texts = {.predicate = "fell off the bus",
                    .needs = "the kernel log, or GPU metrics over time",
                    .confirm =
                        "`nvidia-smi -L` on the host no longer lists this GPU. It does not disturb the job.",
                    .action = "Drain the host, save nvidia-bug-report.sh, and power-cycle it. On a repeat, "
                              "open a hardware ticket."},
          .owner = Owner::kHardware,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kKernelLog,
          .locus = Locus::kGpu,
          .needs = {{kDcgmCounters, "DCGM_FI_DEV_POWER_USAGE, gauge, Power draw (W)."}, kXidField},
          .classes = {CauseClass::kKillsProcess, CauseClass::kFailedPart, CauseClass::kGpuFailure},
          .remedy = {"xid", Repair::kReboot, Urgency::kAtOnce},
          .recovery = {.when = EndsWhen::kPartWorks},
          .retest = Retest()};
}

CauseSpec GpuDriverCause() {
  return {.id = kGpuDriver,
          .texts = {.predicate = "has a hung driver or firmware",
                    .needs = "the kernel log, or DCGM_FI_DEV_XID_ERRORS",
                    .confirm = "`timeout 20 nvidia-smi` on the host blocks or prints ERR! for this GPU. It "
                               "does not disturb the job.",
                    .action = "Drain the host, save nvidia-bug-report.sh, and reset the GPU. Check the "
                              "driver version before any RMA."},
          .owner = Owner::kPlatform,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kKernelLog,
          .needs = {kXidField},
          .classes = {CauseClass::kKillsProcess, CauseClass::kFailedPart, CauseClass::kGpuFailure},
          .remedy = {"xid", Repair::kReboot, Urgency::kAtOnce},
          .recovery = {.when = EndsWhen::kPartWorks, .same_incident_as = kGpuLost},
          .follows_from = {{Reach::kPart, {"gpu.lost"_cause, "gpu.memory"_cause}},
                           {Reach::kDevice, {"gpu.lost"_cause}}},
          .retest = Retest()};
}

// The same bug faults on many ranks, and the first stands for them all.
CauseSpec JobGpuErrorCause() {
  return {.id = kJobGpuError,
          .texts = {.predicate = "faulted in application code on the GPU",
                    .needs = "the kernel log or the job's log",
                    .confirm = "Rerun on other GPUs under compute-sanitizer: an application fault follows "
                               "the job. This needs a restart.",
                    .action = "Send the error to the job's owner. Drain no host, unless different jobs keep "
                              "faulting on this GPU."},
          .owner = Owner::kJob,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kJobLog,
          .needs = {kXidField},
          .classes = {CauseClass::kKillsProcess},
          .follows_from = {{Reach::kWholeJob, {CauseClass::kGpuFailure}},
                           {Reach::kLaterInJob, {"job.gpu_error"_cause}}}};
}

std::optional<CauseId> CauseOf(FaultClass fault) {
  switch (fault) {
    case FaultClass::kContained:
    case FaultClass::kMemory: return kGpuMemory;
    case FaultClass::kBus: return kGpuLost;
    case FaultClass::kFirmware: return kGpuDriver;
    case FaultClass::kPower: return "gpu.power"_cause;
    case FaultClass::kApplication: return kJobGpuError;
    default: return std::nullopt;
  }
}

// A GPU that fell off the bus long ago is still lost, unless it has been heard from since.
bool StillLost(const RuleInput& input, const Event& event) {
  if (event.fault != FaultClass::kBus || event.before_reboot) return false;
  const bool used =
      std::ranges::count(input.graph.To(event.part, EdgeKind::kRunsOn), Basis::kObserved, &Edge::basis) > 0;
  return !used && !input.series.Latest(event.part, Signal::kGpuPower);
}

// Whether the events are one contained error, with no further sign that the GPU's memory is bad.
bool IsContained(const RuleInput& input, PartIndex gpu, const std::vector<const Event*>& events) {
  const auto is_the_one = [&](const Event* event) {
    return event->fault == FaultClass::kContained &&
           std::chrono::abs(Elapsed(*events.front(), *event).value_or(0s)) <= kSameMoment;
  };
  if (!std::ranges::all_of(events, is_the_one)) return false;
  const std::optional<Reading> pending = input.series.Latest(gpu, Signal::kRemapPending);
  const auto marks_a_row = [&](const Event& event) {
    return event.part == gpu && event.kind == EventKind::kXid && event.code == kXidRowMarked &&
           StillMatters(input, event);
  };
  return (!pending || pending->value == 0) && !FirstIncrease(input, gpu, Signal::kUncorrectableRemaps) &&
         std::ranges::none_of(input.evidence.events, marks_a_row);
}

void JudgeEvents(const RuleInput& input, Judgements& out) {
  const Graph& graph = input.graph;
  std::map<std::pair<CauseId, PartIndex>, std::vector<const Event*>> by_part;
  for (const Event& event : input.evidence.events) {
    const bool from_gpu = event.kind == EventKind::kXid || event.kind == EventKind::kGpuUnreachable;
    const std::optional<CauseId> cause = from_gpu ? CauseOf(event.fault) : std::nullopt;
    if (!cause || !(StillMatters(input, event) || StillLost(input, event))) continue;
    // An application's fault belongs to the rank, and the hardware's to the GPU.
    PartIndex part = event.part;
    if (*cause == kJobGpuError) {
      for (const Edge& edge : graph.To(part, EdgeKind::kRunsOn, event.time)) part = edge.from;
    }
    const PartKind kind = graph[part].kind;
    if (kind == PartKind::kGpu || (kind == PartKind::kRank && *cause == kJobGpuError))
      by_part[{*cause, part}].push_back(&event);
  }
  for (const auto& [key, events] : by_part) {
    AddStopping(input, key.first, key.second, events, out);
    if (IsContained(input, key.second, events)) {
      out.suspects.back().spares_host = true;
      out.suspects.back().action =
          "Restart the application: the error was contained, and the GPU needs no reset. Check `nvidia-smi "
          "-q -d ROW_REMAPPER` for a pending remap.";
    }
  }
}

void Merge(Suspect suspect, Judgements& out) {
  const auto known = std::ranges::find_if(out.suspects, [&](const Suspect& other) {
    return other.cause == suspect.cause && other.part == suspect.part;
  });
  if (known == out.suspects.end()) {
    out.suspects.push_back(std::move(suspect));
    return;
  }
  known->Corroborate(suspect.facts.front());
  if (known->spares_host && !suspect.spares_host) known->action.clear();
  known->spares_host = known->spares_host && suspect.spares_host;
  if (!known->onset) known->onset = suspect.onset;
}

void JudgeMemoryCounters(const RuleInput& input, PartIndex gpu, Judgements& out) {
  for (const Signal signal : {Signal::kUncorrectableEcc, Signal::kUncorrectableRemaps}) {
    if (!input.series.Of(gpu, signal).empty()) out.checked[kGpuMemory].insert(gpu);
    if (const std::optional<Point> rise = FirstIncrease(input, gpu, signal)) {
      const std::string text =
          fmt::format("{} on {} rose by {} at {}", Describe(signal).name, Spoken(input.graph, gpu),
                      Figure(Total({*rise})), ClockTime(rise->Middle()));
      // A contained error is counted too.
      const bool contained =
          signal == Signal::kUncorrectableEcc && std::ranges::any_of(out.suspects, [&](const Suspect& one) {
            return one.part == gpu && one.spares_host;
          });
      Merge({.cause = kGpuMemory,
             .part = gpu,
             .sign = Sign::kReported,
             .onset = rise->Middle(),
             .effect = {.harm = Harm::kStops, .exposure = Exposure::kCertain},
             .facts = {{Layer::kGpu, text, rise->origin}},
             .spares_host = contained},
            out);
    }
  }
  if (const std::optional<Reading> failed = input.series.Latest(gpu, Signal::kRemapFailure);
      failed && failed->value > 0) {
    const Curve flags = input.series.CurveOf(gpu, Signal::kRemapFailure);
    const auto raised = std::ranges::find_if(flags, [](const Point& point) { return point.value > 0; });
    Merge({.cause = kGpuMemory,
           .part = gpu,
           .sign = Sign::kReported,
           .onset = raised == flags.begin() || raised == flags.end() ? std::nullopt
                                                                     : std::optional(raised->Middle()),
           .effect = {.harm = Harm::kStops},
           .facts = {{Layer::kGpu, Spoken(input.graph, gpu) + " could not remap a faulty memory row",
                      failed->origin}}},
          out);
  }
}

// One GPU's readings end while its neighbours' go on. When a whole host's end, that is its exporter.
void JudgeVanishedGpus(const RuleInput& input, PartIndex host, Judgements& out) {
  std::map<PartIndex, Point> last_readings;
  Time newest;
  for (const PartIndex gpu : input.graph.Children(host, PartKind::kGpu)) {
    const Curve power = input.series.CurveOf(gpu, Signal::kGpuPower);
    if (power.size() < 2) continue;
    out.checked[kGpuLost].insert(gpu);
    last_readings.emplace(gpu, power.back());
    newest = std::max(newest, power.back().to);
  }
  for (const auto& [gpu, last] : last_readings) {
    const auto replaced = [&, old = gpu](const auto& other) {
      return other.first != old && input.graph[old].pci &&
             input.graph[other.first].pci == input.graph[old].pci;
    };
    if (newest - last.to < std::max<Duration>(kSameMoment, 3 * (last.to - last.from)) ||
        std::ranges::any_of(last_readings, replaced))
      continue;
    const std::string text = fmt::format("the readings of {} end at {}; its neighbours' go on to {}",
                                         Spoken(input.graph, gpu), ClockTime(last.to), ClockTime(newest));
    // A hung driver silences a GPU too, and its Xid says more.
    const auto hung = [&, lost = gpu](const Suspect& other) {
      return other.cause == kGpuDriver && other.part == lost;
    };
    Merge({.cause = std::ranges::any_of(out.suspects, hung) ? kGpuDriver : kGpuLost,
           .part = gpu,
           .sign = Sign::kInferred,
           .onset = last.to,
           .effect = {.harm = Harm::kStops, .nature = Nature::kNormal},
           .facts = {{Layer::kGpu, text, last.origin}}},
          out);
  }
}

// One lost or wedged GPU hangs the tool for all of them. Without a line that names it, the suspect is the
// host.
void JudgeHungProbes(const RuleInput& input, PartKind asked, Judgements& out) {
  for (const Event& event : input.evidence.events) {
    if (event.kind != EventKind::kProbeHung || input.graph[event.part].kind != asked ||
        !StillMatters(input, event))
      continue;
    const Fact fact{Layer::kGpu, fmt::format("on {}, {}", Spoken(input.graph, event.part), event.text),
                    event.origin};
    const auto known = std::ranges::find_if(out.suspects, [&](const Suspect& other) {
      return other.cause != kJobGpuError && other.effect.IsFault() &&
             input.graph.HostOf(other.part) == input.graph.HostOf(event.part);
    });
    if (known != out.suspects.end()) {
      known->Corroborate(fact);
    } else {
      out.suspects.push_back({.cause = kGpuDriver,
                              .part = event.part,
                              .onset = event.time ? std::optional(*event.time - event.waited) : std::nullopt,
                              .effect = {.harm = Harm::kStops},
                              .supports = Supports().Add(Support::kTiedToStop),
                              .facts = {fact}});
    }
  }
}

Judgements JudgeGpuFaults(const RuleInput& input) {
  Judgements out;
  for (const CauseId cause : {kGpuMemory, kGpuLost, kGpuDriver, kJobGpuError}) {
    CheckedInKernelLogs(input, cause, out);
    for (const PartIndex gpu : input.series.PartsWith(Signal::kLastXid)) out.checked[cause].insert(gpu);
  }
  JudgeEvents(input, out);
  for (const PartIndex gpu : input.graph.OfKind(PartKind::kGpu)) JudgeMemoryCounters(input, gpu, out);
  // A call that hung on one GPU explains why its readings end. Readings that end explain a hang on the host.
  JudgeHungProbes(input, PartKind::kGpu, out);
  for (const PartIndex host : input.graph.OfKind(PartKind::kHost)) JudgeVanishedGpus(input, host, out);
  JudgeHungProbes(input, PartKind::kHost, out);
  return out;
}

}  // namespace

Rule GpuFaultsRule() {
  return {{GpuMemoryCause(), GpuLostCause(), GpuDriverCause(), JobGpuErrorCause()}, JudgeGpuFaults};
}

}  // namespace walkdown::inline diagnose
