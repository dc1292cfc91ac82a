#include "diagnose/rules/credit_waits.h"

#include <fmt/format.h>

#include <algorithm>

/// @rules `fabric.congestion` on InfiniBand
/// - An InfiniBand port that cannot send counts `port_xmit_wait`, and so do the ports that feed its switch.
///   Waits that rise tenfold, to ten million ticks a second, are followed along the cables. They name the
///   last waiting port if it leads to a host, or else the only port of the next switch that sends at
///   {kFullShare percent} of its rate.
/// - The waits of switch ports come from infiniband_exporter. With the NICs' counters alone, the verdict
///   quotes the waits and names no port. The counter sticks at 32 bits, and then shows nothing until it is
///   cleared.

namespace walkdown::inline diagnose {
namespace {

using CreditWaits = std::map<PartIndex, Episode>;

// The new ones. On a busy fabric some ports always wait.
CreditWaits FindCreditWaits(const RuleInput& input, Judgements& out) {
  CreditWaits waits;
  for (const PartIndex end : input.series.PartsWith(Signal::kTransmitWait)) {
    // A RoCE NIC has the counter too, and it never moves there.
    if (input.graph[end].kind == PartKind::kPort &&
        input.Running(end, Signal::kTransmitWait).size() >= kSustainedPoints)
      out.checked["fabric.congestion"_cause].insert(end);
    const std::optional<Episode> rise = input.Rise(end, Signal::kTransmitWait);
    if (rise && !rise->standing && input.path.Holds(end) != OnPath::kNo) waits.emplace(end, *rise);
  }
  return waits;
}

// The switch's only port that sends at its full rate. Such a port has credit, and does not wait itself.
std::optional<std::pair<PartIndex, Fact>> OnlyFullPort(const RuleInput& input, PartIndex device,
                                                       const Interval& span) {
  // Headers and idle symbols take the rest.
  constexpr double kFullShare = 0.9;
  std::vector<std::pair<PartIndex, Fact>> full;
  for (const PartIndex port : input.graph.Children(device, PartKind::kPort)) {
    const std::optional<Reading> gigabits = input.series.Latest(port, Signal::kLinkRate);
    const Curve sent = Within(input.series.CurveOf(port, Signal::kTxBytes), span);
    if (!gigabits || gigabits->value <= 0 || sent.empty()) continue;
    const double share = MeanWithin(sent, span).value_or(0) * 8e-9 / gigabits->value;
    if (share < kFullShare) continue;
    full.emplace_back(port, Fact{Layer::kPort,
                                 fmt::format("{} sends at {} of its {:.0f} Gb/s", Spoken(input.graph, port),
                                             Percent(share), gigabits->value),
                                 sent.front().origin});
  }
  return full.size() == 1 ? std::optional(full.front()) : std::nullopt;
}

// Empty when the waiting goes on beyond this end's cable, or cannot be followed.
std::optional<Suspect> FollowCreditWait(const RuleInput& input, PartIndex end, const Episode& wait,
                                        const CreditWaits& waits) {
  const Graph& graph = input.graph;
  const std::optional<PartIndex> far = graph.FarEnd(end, wait.span.from);
  if (!far) return std::nullopt;
  const auto waiting = [&] {
    return input.Compare(LayerOfEnd(graph, end), end, Signal::kTransmitWait, wait);
  };
  if (graph[*far].kind == PartKind::kNic) {
    if (graph[end].kind != PartKind::kPort) return std::nullopt;
    return Slowing("fabric.congestion"_cause, end, wait, waiting());
  }
  const PartIndex device = graph[*far].parent.value_or(*far);
  const auto waits_too = [&](PartIndex port) {
    const auto other = waits.find(port);
    return other != waits.end() && Coincide(other->second.Onset(), wait.Onset());
  };
  if (std::ranges::any_of(graph.Children(device, PartKind::kPort), waits_too)) return std::nullopt;
  const auto full = OnlyFullPort(input, device, wait.span);
  if (!full) return std::nullopt;
  Suspect suspect = Slowing("fabric.congestion"_cause, full->first, wait, full->second);
  suspect.Corroborate(waiting());
  return suspect;
}

}  // namespace

void JudgeCreditWaits(const RuleInput& input, std::map<PartIndex, Suspect>& congested, Judgements& out) {
  const CreditWaits waits = FindCreditWaits(input, out);
  for (const auto& [end, wait] : waits) {
    if (const std::optional<Suspect> suspect = FollowCreditWait(input, end, wait, waits))
      congested.try_emplace(suspect->part, *suspect);
  }
  if (waits.empty() || !congested.empty()) return;
  const auto& [end, wait] =
      *std::ranges::max_element(waits, {}, [](const auto& one) { return one.second.level; });
  if (!input.SlowedAt(wait.Onset())) return;
  out.doubts.push_back({"fabric.congestion"_cause,
                        input.Compare(LayerOfEnd(input.graph, end), end, Signal::kTransmitWait, wait)});
  out.leads.push_back(
      {"Ports wait for credit to send, and nothing shows the port that they wait for. Add the switches' "
       "counters (infiniband_exporter) and `ibnetdiscover`.",
       CauseClass::kDropsPackets});
}

}  // namespace walkdown::inline diagnose
