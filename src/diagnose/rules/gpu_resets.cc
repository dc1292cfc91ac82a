// GPUs that ask for a reset, and Xids that name no cause. Both mostly follow another GPU's failure.
#include <algorithm>

#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/registry.h"

namespace walkdown::inline diagnose {
namespace {

bool IsFailureOfAPart(const Event& event) {
  if (event.kind == EventKind::kCondition)
    return event.weight == Weight::kProof && event.cause != "gpu.driver"_cause;
  return event.fault > FaultClass::kApplication && event.fault != FaultClass::kNeedsReset &&
         event.fault != FaultClass::kNvlinkMarginal;
}

// Where and when parts have failed. An NVLink domain spans hosts, and all its GPUs then ask for a reset.
class PartFailures {
 public:
  explicit PartFailures(const RuleInput& input) {
    for (const Event& event : input.evidence.events) {
      if (!IsFailureOfAPart(event) || !StillMatters(input, event)) continue;
      hosts_.insert(event.voice.host ? event.voice.host : input.graph.HostOf(event.part));
      if (event.time) times_.insert(*event.time);
      any_undated_ = any_undated_ || !event.time;
    }
  }

  bool Explain(const Graph& graph, const Event& event) const {
    if (hosts_.contains(graph.HostOf(event.part))) return true;
    if (!event.time) return any_undated_;
    const auto next = times_.lower_bound(*event.time - kSameMoment);
    return next != times_.end() && *next <= *event.time + kSameMoment;
  }

 private:
  std::set<std::optional<PartIndex>> hosts_;
  std::set<Time> times_;
  bool any_undated_ = false;
};

// The Xid's line may say which recovery action the driver wants. Its number alone does not.
Suspect AskingForReset(const RuleInput& input, PartIndex host, const std::vector<const Event*>& events) {
  const auto stated =
      std::ranges::find_if(events, [](const Event* event) { return !event->predicate.empty(); });
  const Event& event = stated == events.end() ? NearestStop(input, events) : **stated;
  const bool one_gpu =
      std::ranges::all_of(events, [&](const Event* other) { return other->part == event.part; });
  Suspect suspect = Stopping(input, "gpu.driver"_cause, one_gpu ? event.part : host, event);
  suspect.predicate =
      event.predicate.empty() ? "logged an Xid after which a GPU may need a reset" : event.predicate;
  suspect.stands_down_for = {Reach::kDevice, {CauseClass::kGpuFailure}};
  if (stated == events.end()) {
    suspect.effect.nature = Nature::kLatent;
    suspect.action = "Read the Xid's line in the kernel log, and reset the GPU between jobs.";
  }
  return suspect;
}

// Until the reset, the bad row stays in use.
Suspect WaitingForRemap(const RuleInput& input, PartIndex part, Fact fact) {
  return {
      .cause = "gpu.memory"_cause,
      .part = part,
      .sign = Sign::kReported,
      .effect = {.nature =
                     input.evidence.job || input.symptom.pace_measured ? Nature::kLatent : Nature::kFault},
      .facts = {std::move(fact)},
      .predicate = "has a memory row whose remap is pending",
      .action = "Reset the GPU when its job has ended, which completes the remap. It need not be replaced.",
      .spares_host = true,
      .joins_its_like = true};
}

Judgements JudgeGpuResets(const RuleInput& input) {
  Judgements out;
  const PartFailures failures(input);
  std::map<PartIndex, std::vector<const Event*>> asking;
  std::map<PartIndex, Fact> remaps;
  for (const Event& event : input.evidence.events) {
    const std::optional<PartIndex> host = input.graph.HostOf(event.part);
    if (event.kind != EventKind::kXid || !host || !StillMatters(input, event) ||
        failures.Explain(input.graph, event))
      continue;
    if (event.fault == FaultClass::kNeedsReset) asking[*host].push_back(&event);
    if (event.fault == FaultClass::kUnknown && (event.time || !input.evidence.job))
      out.doubts.push_back({"gpu.driver"_cause, Retell(input, event)});
    // Something took this link down, and its own line is not here.
    if (event.fault == FaultClass::kConsequence && event.link && !input.evidence.job)
      out.doubts.push_back({"nvlink.down"_cause, Retell(input, event)});
    // Beside running work it is routine.
    if (event.code == kXidRowMarked && !input.evidence.job && !input.symptom.pace_measured)
      remaps.try_emplace(event.part, Retell(input, event));
  }
  for (const auto& [host, events] : asking) out.suspects.push_back(AskingForReset(input, host, events));
  for (const PartIndex part : input.series.PartsWith(Signal::kRemapPending)) {
    if (const std::optional<Reading> pending = input.series.Latest(part, Signal::kRemapPending);
        pending && pending->value > 0)
      remaps.try_emplace(
          part, Fact{Layer::kGpu, "a row remap is pending on " + Spoken(input.graph, part), pending->origin});
  }
  for (auto& [part, fact] : remaps) out.suspects.push_back(WaitingForRemap(input, part, std::move(fact)));
  return out;
}

}  // namespace

Rule GpuResetsRule() { return {{}, JudgeGpuResets}; }

}  // namespace walkdown::inline diagnose
