// A lost RDMA packet is counted twice: by its receiver, where the next one arrives out of sequence, and by
// its sender, which is told to resend. Together they give the two ends of the lossy path, and name no link on
// it. Either alone says less: adaptive routing reorders packets that nobody resends.
#include <fmt/format.h>

#include "diagnose/rules/registry.h"

/// @rules `link.errors`
/// - RDMA NICs count retransmissions for no single flow. When one NIC's `out_of_sequence` and another's
///   sequence errors rise as the job slows, the verdict gives those two as the ends of the lossy path, and
///   names no link.

namespace walkdown::inline diagnose {
namespace {

Judgements JudgeRdmaLoss(const RuleInput& input) {
  Judgements out;
  if (!input.symptom.slowdown) return out;
  for (const Time shift : input.symptom.slowdown->shifts) {
    const auto rise = [&](Signal signal) {
      return input.RiseOnJobNics(signal, TriggerOf(signal).floor, shift);
    };
    const auto receiver = rise(Signal::kOutOfSequence);
    const auto sender = receiver ? rise(Signal::kSequenceErrors) : std::nullopt;
    if (!receiver || !sender) continue;
    Fact fact = input.Compare(Layer::kNic, receiver->first, Signal::kOutOfSequence, receiver->second);
    fact.text += fmt::format(", while {} had to resend {}/s", Spoken(input.graph, sender->first),
                             Figure(sender->second.level));
    out.doubts.push_back({"link.errors"_cause, std::move(fact)});
    out.leads.push_back(
        {fmt::format(
             "Packets are lost on the way from {} to {}, and no port counts them. Add the error and discard "
             "counters of the switch ports between them.",
             Spoken(input.graph, sender->first), Spoken(input.graph, receiver->first)),
         CauseClass::kDropsPackets});
    break;
  }
  return out;
}

}  // namespace

Rule RdmaLossRule() { return {{}, JudgeRdmaLoss}; }

}  // namespace walkdown::inline diagnose
