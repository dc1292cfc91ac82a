// nvlink.down and nvswitch.error. One failed link makes every GPU of its domain log an error, on every host.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `nvlink.down` and `nvswitch.error`
/// - These are suspected on a fatal NVLink Xid or SXid, a link that is inactive on only one GPU, or a failed
///   Fabric Manager. An unhealthy fabric route names the NVLink domain.
/// - The line of Xids 144 to 150 gives their severity. A non-fatal line is routine or a consequence, except
///   for a bit-error-rate event. A fatal line whose subcode points at the peer or at software is a
///   consequence. A line that gives no reason counts only when no other line of that moment gives one.
/// - Links that fail on {kHostsForSharedCause} hosts together are blamed on their domain's switch. They are
///   blamed on nothing when `nvidia-smi -q` does not name the domain.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kNvlinkDown("nvlink.down");
constexpr CauseId kNvswitchError("nvswitch.error");

CauseSpec NvlinkDownCause() {
  return {
      .id = kNvlinkDown,
      .texts = {.predicate = "had a fatal NVLink error",
                .needs = "the kernel log, or nvidia-smi nvlink -s",
                .confirm = "`nvidia-smi nvlink -s` shows this link inactive. It does not disturb the job.",
                .action = "Drain this host only, and reset the GPU. Other GPUs of the domain report the same "
                          "failure as victims."},
      .owner = Owner::kHardware,
      .drain = Drain::kAlways,
      .rerun = Rerun::kHelpsElsewhere,
      .shown_by = Telemetry::kKernelLog,
      .locus = Locus::kGpu,
      .needs = {{kFilesGiven, "dmesg --time-format iso"}},
      .classes = {CauseClass::kKillsProcess, CauseClass::kFailedPart, CauseClass::kGpuFailure},
      .remedy = {"fabric", Repair::kReset, Urgency::kAtOnce},
      .recovery = {.when = EndsWhen::kPartWorks},
      .follows_from = {{Reach::kWholeJob, {"gpu.lost"_cause, "gpu.memory"_cause, "gpu.driver"_cause}}},
      .retest = Retest()};
}

CauseSpec NvswitchErrorCause() {
  return {
      .id = kNvswitchError,
      .texts = {.predicate = "has an NVSwitch or Fabric Manager fault",
                .needs = "the kernel log, or DCGM_FI_DEV_FABRIC_MANAGER_STATUS",
                .confirm = "Fabric Manager's log shows the same error, and `nvidia-smi -q` a failed fabric "
                           "state. It does not disturb the job.",
                .action = "Save the logs, then reset all GPUs and NVSwitches together, or reboot. Do not "
                          "restart Fabric Manager on its own."},
      .owner = Owner::kHardware,
      .drain = Drain::kAlways,
      .rerun = Rerun::kHelpsElsewhere,
      .shown_by = Telemetry::kKernelLog,
      .needs = {{kDcgmCounters, "DCGM_FI_DEV_FABRIC_MANAGER_STATUS, gauge, Fabric Manager status."}},
      .classes = {CauseClass::kKillsProcess, CauseClass::kFailedPart, CauseClass::kGpuFailure},
      .remedy = {"fabric", Repair::kReboot, Urgency::kAtOnce},
      .recovery = {.when = EndsWhen::kPartWorks},
      .follows_from = {{Reach::kDevice,
                        {"gpu.lost"_cause, "gpu.memory"_cause, "gpu.driver"_cause, "nvlink.down"_cause}}},
      .retest = Retest()};
}

using Events = std::vector<const Event*>;

PartIndex GpuOf(const Graph& graph, PartIndex part) {
  return graph[part].kind == PartKind::kNvlink ? graph[part].parent.value_or(part) : part;
}

// As the GPU reports it, else as the scheduler's blocks declare it.
std::optional<PartIndex> DomainOf(const Graph& graph, PartIndex part) {
  for (const PartIndex member : {GpuOf(graph, part), graph.HostOf(part).value_or(part)}) {
    if (const std::vector<Edge> domains = graph.From(member, EdgeKind::kInDomain); !domains.empty())
      return domains.front().to;
  }
  return std::nullopt;
}

// A GPU's unhealthy route may break anywhere in its domain, so its own host is not blamed.
void JudgeFabricHealth(const RuleInput& input, Judgements& out) {
  std::set<PartIndex> named;
  for (const Event& event : input.evidence.events) {
    const bool from_gpu =
        event.kind == EventKind::kFabricError && input.graph[event.part].kind == PartKind::kGpu;
    const std::optional<PartIndex> domain = from_gpu ? DomainOf(input.graph, event.part) : std::nullopt;
    if (domain && named.insert(*domain).second)
      out.suspects.push_back(Stopping(input, kNvswitchError, *domain, event));
  }
}

bool Together(const Event& a, const Event& b) {
  return std::chrono::abs(Elapsed(a, b).value_or(0s)) <= kSameMoment;
}

// Where one line gives a reason for its link's failure, the lines that give none are its echoes.
void DropEchoes(Events& failures) {
  Events explained = failures;
  std::erase_if(explained, [](const Event* event) { return event->fault != FaultClass::kNvlinkFatal; });
  std::erase_if(failures, [&](const Event* event) {
    return event->fault == FaultClass::kNvlinkUnexplained &&
           std::ranges::any_of(explained, [&](const Event* other) { return Together(*other, *event); });
  });
}

// The switch is the cause when it failed whole, failed first, or took several GPUs' links with it.
void DropLinksOfFailedSwitch(const Graph& graph, PartIndex host, const Events& sxids, Events& failures) {
  const Event& first = *sxids.front();
  const auto beside = [&](const Event* event) {
    return graph.HostOf(event->part) == host && Together(first, *event);
  };
  std::set<PartIndex> gpus;
  bool switch_first = true;
  for (const Event* const event : failures) {
    if (!beside(event)) continue;
    gpus.insert(GpuOf(graph, event->part));
    switch_first = switch_first && Elapsed(first, *event).value_or(0s) > 1s;
  }
  const bool whole =
      std::ranges::any_of(sxids, [](const Event* event) { return event->fault == FaultClass::kSwitchWhole; });
  if (whole || switch_first || gpus.size() > 1) std::erase_if(failures, beside);
}

// Links do not fail on several hosts in the same moment by themselves. In a rack-scale domain, the same link
// number of every GPU goes to the same switch.
bool JudgeDomain(const RuleInput& input, const Events& failures, Judgements& out) {
  constexpr std::size_t kHostsForSharedCause = 3;
  const Graph& graph = input.graph;
  std::set<std::optional<PartIndex>> hosts;
  std::set<std::optional<int>> links;
  for (const Event* const event : failures) {
    if (!event->time || !Together(*failures.back(), *event)) continue;
    hosts.insert(graph.HostOf(event->part));
    links.insert(event->link);
  }
  if (hosts.size() < kHostsForSharedCause) return false;
  const Event& event = *failures.back();
  const std::optional<PartIndex> domain = DomainOf(graph, event.part);
  if (!domain) return true;  // No part to name, and no host to blame.
  PartIndex part = *domain;
  if (links.size() == 1 && event.link)
    part = graph.Find(fmt::format("nvswitch/{}/{}", graph[part].name, *event.link)).value_or(part);
  Suspect suspect = Stopping(input, kNvswitchError, part, event);
  suspect.sign = Sign::kInferred;
  suspect.facts.push_back(
      {Layer::kNvlink, fmt::format("links failed on {} of the domain together", Count(hosts.size(), "host")),
       event.origin});
  out.suspects.push_back(std::move(suspect));
  return true;
}

// A lone card, and a board with unused links, also show inactive ones. Its neighbours tell.
void JudgeInactiveLinks(const RuleInput& input, PartIndex host, const std::set<PartIndex>& already_down,
                        Judgements& out) {
  const Graph& graph = input.graph;
  std::map<std::optional<int>, std::array<int, 2>> states;  // By link number: inactive, active.
  std::vector<std::pair<PartIndex, Origin>> inactive;
  for (const PartIndex gpu : graph.Children(host, PartKind::kGpu)) {
    for (const PartIndex link : graph.Children(gpu, PartKind::kNvlink)) {
      const std::optional<Reading> speed = input.series.Latest(link, Signal::kNvlinkSpeed);
      if (!speed) continue;
      out.checked[kNvlinkDown].insert(gpu);
      ++states[graph[link].number][speed->value > 0 ? 1 : 0];
      if (speed->value == 0 && !already_down.contains(link)) inactive.emplace_back(link, speed->origin);
    }
  }
  for (const auto& [link, origin] : inactive) {
    const auto [down, up] = states[graph[link].number];
    if (up <= down) continue;
    const std::string text =
        fmt::format("{} is inactive; the same link is up on {} of its neighbours", Spoken(graph, link), up);
    out.suspects.push_back(
        {.cause = kNvlinkDown,
         .part = link,
         .sign = Sign::kReported,
         .effect = {.harm = Harm::kStopsOrSlows},
         .supports = Supports().Add(Support::kTiedToStop, input.errors.OnGpu(kNvlinkDown, {}) != nullptr),
         .facts = {{Layer::kNvlink, text, origin}}});
  }
}

void JudgeFabricManager(const RuleInput& input, PartIndex host, Judgements& out) {
  for (const PartIndex gpu : input.graph.Children(host, PartKind::kGpu)) {
    const std::optional<Reading> status = input.series.Latest(gpu, Signal::kFabricManagerStatus);
    if (!status) continue;
    out.checked[kNvswitchError].insert(host);
    if (status->value != kFabricManagerFailed) continue;
    const auto failed = FindEpisode(input.series.CurveOf(gpu, Signal::kFabricManagerStatus),
                                    [](const Point& point) { return point.value == kFabricManagerFailed; });
    const std::optional<Time> onset = failed ? failed->Onset() : std::nullopt;
    out.suspects.push_back(
        {.cause = kNvswitchError,
         .part = host,
         .sign = Sign::kReported,
         .onset = onset,
         .effect = {.harm = Harm::kStops},
         .supports = Supports().Add(Support::kTiedToStop, !onset),
         .facts = {{Layer::kNvlink, "Fabric Manager reports a failure for " + Spoken(input.graph, gpu),
                    status->origin}}});
    return;
  }
}

Judgements JudgeNvlinkFailures(const RuleInput& input) {
  Judgements out;
  const Graph& graph = input.graph;
  CheckedInKernelLogs(input, kNvlinkDown, out);
  CheckedInKernelLogs(input, kNvswitchError, out);
  Events failures;
  std::map<PartIndex, Events> sxids;
  for (const Event& event : input.evidence.events) {
    const std::optional<PartIndex> host = graph.HostOf(event.part);
    if (!host || !StillMatters(input, event)) continue;
    if (event.fault == FaultClass::kSwitchPort || event.fault == FaultClass::kSwitchWhole)
      sxids[*host].push_back(&event);
    if (event.kind == EventKind::kXid &&
        (event.fault == FaultClass::kNvlinkFatal || event.fault == FaultClass::kNvlinkUnexplained))
      failures.push_back(&event);
  }
  DropEchoes(failures);
  for (const auto& [host, events] : sxids) {
    DropLinksOfFailedSwitch(graph, host, events, failures);
    AddStopping(input, kNvswitchError, host, events, out);
  }

  std::map<PartIndex, Events> by_link;
  std::set<PartIndex> down;
  const bool shared_cause = JudgeDomain(input, failures, out);
  for (const Event* const event : failures) {
    down.insert(event->part);
    if (!shared_cause || !Together(*failures.back(), *event)) by_link[event->part].push_back(event);
  }
  for (const auto& [link, events] : by_link) AddStopping(input, kNvlinkDown, link, events, out);
  if (failures.empty() && sxids.empty()) JudgeFabricHealth(input, out);
  for (const PartIndex host : graph.OfKind(PartKind::kHost)) {
    if (sxids.contains(host)) continue;
    if (!shared_cause) JudgeInactiveLinks(input, host, down, out);
    JudgeFabricManager(input, host, out);
  }
  return out;
}

}  // namespace

Rule NvlinkFailuresRule() { return {{NvlinkDownCause(), NvswitchErrorCause()}, JudgeNvlinkFailures}; }

}  // namespace walkdown::inline diagnose
