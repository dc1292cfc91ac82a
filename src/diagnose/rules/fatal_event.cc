#include "diagnose/rules/fatal_event.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/catalogue.h"

namespace walkdown::inline diagnose {
namespace {

// The cause that a job's own error would have.
CauseId CauseInJobLog(FaultClass fault) {
  switch (fault) {
    case FaultClass::kContained:
    case FaultClass::kMemory: return "gpu.memory"_cause;
    case FaultClass::kBus: return "gpu.lost"_cause;
    case FaultClass::kApplication: return "job.gpu_error"_cause;
    case FaultClass::kNvlinkFatal:
    case FaultClass::kNvlinkUnexplained:
    case FaultClass::kSwitchPort:
    case FaultClass::kSwitchWhole: return "nvlink.down"_cause;
    default: return {};
  }
}

// A kernel log reaches back to the last boot. What the job itself reported tells this event from an old one.
std::optional<Fact> TieToJob(const RuleInput& input, const Event& event) {
  const Graph& graph = input.graph;
  const std::optional<PartIndex> host = graph.HostOf(event.part);
  for (const PartIndex rank :
       host&& event.pid ? graph.Children(*host, PartKind::kRank) : std::vector<PartIndex>()) {
    if (graph[rank].pid == event.pid)
      return Fact{Layer::kRank, fmt::format("process {} is {}", event.pid.value_or(0), Spoken(graph, rank)),
                  graph[rank].origin};
  }
  const CauseId cause = event.kind == EventKind::kCondition ? event.cause : CauseInJobLog(event.fault);
  // An NVLink's failure reaches every GPU of its domain.
  const ProcessFailure* const error =
      input.errors.OnGpu(cause, cause == "nvlink.down"_cause ? std::nullopt : std::optional(event.part));
  return error == nullptr ? std::nullopt : std::optional(Retell(graph, *error));
}

}  // namespace

Fact Retell(const RuleInput& input, const Event& event) {
  const std::string when = event.time ? " at " + ClockTime(*event.time) : "";
  const std::string who = Spoken(input.graph, event.part);
  const PartKind kind = input.graph[event.part].kind;
  if (event.kind == EventKind::kXid) {
    return {kind == PartKind::kNvlink ? Layer::kNvlink : Layer::kGpu,
            fmt::format("{} logged Xid {}{}: {}", who, event.code.value_or(0), when,
                        event.predicate.empty() ? std::string(DescribeXid(event.code.value_or(0)).meaning)
                                                : "it " + event.predicate),
            event.origin};
  }
  if (event.kind == EventKind::kSxid) {
    return {Layer::kNvlink,
            fmt::format("{} logged SXid {}{}: {}", who, event.code.value_or(0), when,
                        DescribeSxid(event.code.value_or(0)).meaning),
            event.origin};
  }
  const std::map<PartKind, Layer> layers{
      {PartKind::kGpu, Layer::kGpu},       {PartKind::kRank, Layer::kRank},
      {PartKind::kDisk, Layer::kStorage},  {PartKind::kMount, Layer::kStorage},
      {PartKind::kNvlink, Layer::kNvlink}, {PartKind::kNic, Layer::kNic},
      {PartKind::kPort, Layer::kPort},     {PartKind::kLink, Layer::kPort}};
  const Layer layer = layers.contains(kind) ? layers.at(kind) : Layer::kHost;
  if (event.kind == EventKind::kCondition) {
    return {layer,
            fmt::format(R"({} {}{}: "{}")", who, event.predicate.empty() ? "shows" : event.predicate, when,
                        Excerpt(event.text, 200)),
            event.origin};
  }
  return {layer, fmt::format("{} logged \"{}\"{}", who, Excerpt(event.text, 90), when), event.origin};
}

Suspect Stopping(const RuleInput& input, CauseId cause, PartIndex part, const Event& event) {
  // No job can have started on a GPU in these states, so even without a date they came after its start.
  const bool of_now = event.kind == EventKind::kCondition && event.weight == Weight::kProof &&
                      (!event.uptime || cause == "gpu.lost"_cause || cause == "gpu.driver"_cause);
  const bool lasting = (event.fault == FaultClass::kBus || event.fault == FaultClass::kFirmware || of_now) &&
                       !event.before_reboot;
  Suspect suspect{.cause = cause,
                  .part = part,
                  .sign = event.voice.speaker == Speaker::kHost ? Sign::kReported : Sign::kHearsay,
                  .onset = event.time,
                  .effect = {.harm = Harm::kStops, .exposure = Exposure::kCertain},
                  .supports = Supports().Add(Support::kTiedToStop, lasting && !event.time),
                  .facts = {Retell(input, event)}};
  if (std::optional<Fact> tie = TieToJob(input, event)) {
    suspect.supports.Add(Support::kTiedToStop, !event.time || event.pid);
    suspect.Corroborate(std::move(*tie));
  }
  // With a job in sight, an undated event that left no mark is most likely an earlier job's.
  suspect.effect.nature =
      FaultIf(!input.evidence.job || event.time || lasting || suspect.supports.Has(Support::kTiedToStop) ||
              event.fault != FaultClass::kApplication);
  return suspect;
}

const Event& NearestStop(const RuleInput& input, const std::vector<const Event*>& events) {
  const std::optional<Time> stop = input.symptom.stop ? input.symptom.stop->onset : std::nullopt;
  auto chosen =
      std::ranges::find_if(events, [&](const Event* event) { return stop && Coincide(event->time, stop); });
  if (chosen == events.end())
    chosen =
        std::ranges::find_if(events, [&](const Event* event) { return TieToJob(input, *event).has_value(); });
  return chosen == events.end() ? *events.front() : **chosen;
}

void AddStopping(const RuleInput& input, CauseId cause, PartIndex part,
                 const std::vector<const Event*>& events, Judgements& out) {
  const Event& chosen = NearestStop(input, events);
  Suspect suspect = Stopping(input, cause, part, chosen);
  std::set<std::optional<int>> told{chosen.code};
  for (const Event* const other : events) {
    const std::optional<Duration> apart = Elapsed(chosen, *other);
    if (!apart || std::chrono::abs(*apart) > kSameMoment || !told.insert(other->code).second) continue;
    suspect.facts.push_back(Retell(input, *other));
    if (std::optional<Fact> tie =
            suspect.supports.Has(Support::kSecondSignal) ? std::nullopt : TieToJob(input, *other)) {
      suspect.supports.Add(Support::kTiedToStop);
      suspect.Corroborate(std::move(*tie));
    }
  }
  out.suspects.push_back(std::move(suspect));
}

bool StillMatters(const RuleInput& input, const Event& event) {
  // A ring buffer lasts until the next boot, and what passes by itself is no news after a day.
  constexpr Duration kStaleAfter = 24h;
  const bool is_condition = event.kind == EventKind::kCondition;
  // A check reads the log since the node's last repair, and a broken GPU or DIMM stays broken until the next.
  const bool of_part = event.kind == EventKind::kXid || event.kind == EventKind::kSxid ||
                       (is_condition && event.weight == Weight::kProof &&
                        input.catalogue[event.cause].Is(CauseClass::kFailedPart));
  if (!(of_part && input.evidence.IsNodeCheck()) && !input.IsCurrent(event.time)) return false;
  if (input.evidence.job) return true;
  // The host went down for these, and the reboot has not mended it.
  const bool outlasts_reboot = is_condition && event.weight == Weight::kProof &&
                               (event.cause == "host.down"_cause || event.cause == "host.memory"_cause);
  if (event.before_reboot) return outlasts_reboot && event.age <= kStaleAfter;
  const bool passes = is_condition
                          ? event.weight != Weight::kProof || event.cause == "host.down"_cause
                          : event.kind == EventKind::kOomKill || event.kind == EventKind::kDiskError ||
                                event.kind == EventKind::kPcieError ||
                                (event.kind == EventKind::kXid && event.fault <= FaultClass::kApplication) ||
                                event.fault == FaultClass::kContained;
  return !passes || event.age <= kStaleAfter;
}

void CheckedInKernelLogs(const RuleInput& input, CauseId cause, Judgements& out) {
  for (const PartIndex host : input.evidence.hosts_with_whole_kernel_log) out.checked[cause].insert(host);
}

std::optional<Point> FirstIncrease(const RuleInput& input, PartIndex part, Signal signal) {
  const Curve rates = input.series.CurveOf(part, signal);
  const auto rise = std::ranges::find_if(rates, [](const Point& point) { return point.value > 0; });
  return rise == rates.end() ? std::nullopt : std::optional(*rise);
}

}  // namespace walkdown::inline diagnose
