// link.errors, where no port counts an error. The flows that retransmit share the lossy link, and the others
// avoid it. Links that carry just the same flows are told apart by the packets that enter and leave each.
// Only links between switches are judged: a host that answers late makes its peers retransmit too.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/localise/routes.h"
#include "diagnose/rules/registry.h"

/// @rules `link.errors`
/// - Loss that no port counts is found from the TCP retransmissions that agents report, and the ports on
///   which sFlow saw those flows. A link between switches is a candidate when {kFlowsToSuspect} of its flows
///   resend {kRetransmitsToSuspect} segments, at {kOverOthers} times the share of the flows that avoid it.
/// - Of two links that carry the same flows, the one whose far end receives fewer packets than were sent is
///   named. Without those counts, the verdict lists both.

namespace walkdown::inline diagnose {
namespace {

// A data centre's TCP resends under one segment in ten thousand, and one in five hundred halves its speed.
constexpr double kLossyShare = 0.002;
// A lost acknowledgement now and then makes a flow on the other direction's path resend too.
constexpr double kOverOthers = 3;
constexpr double kRetransmitsToSuspect = 20;
// One or two flows may share a fault of their own.
constexpr std::size_t kFlowsToSuspect = 3;

using FlowKey = std::tuple<std::string, std::string, std::uint16_t>;
// The ports by which a flow goes from one switch to another.
using Paths = std::map<FlowKey, std::set<PartIndex>>;

FlowKey KeyOf(const PacketKey& packet) {
  return {packet.source_ip, packet.destination_ip, packet.destination_port};
}

// The sampled ports, and from there on each hop that has no alternative. A flow that was seen on two ports of
// one switch is several, or has moved, and is left out.
Paths FindPaths(const RuleInput& input, Time at) {
  Routes routes(input.graph, at);
  Paths paths;
  for (const Flow& flow : input.evidence.flows) {
    std::vector<PartIndex> next{flow.egress};
    while (flow.receiver && SeenAround(flow, at) && next.size() == 1) {
      const std::optional<PartIndex> device = routes.SwitchBehind(next.front());
      if (!device || !paths[KeyOf(flow.packet)].insert(next.front()).second) break;
      next = routes.NextHops(*device, *flow.receiver);
    }
  }
  std::erase_if(paths, [&](const auto& path) {
    std::set<std::optional<PartIndex>> devices;
    for (const PartIndex port : path.second) devices.insert(input.graph[port].parent);
    return devices.size() < path.second.size();
  });
  return paths;
}

struct FlowTally {
  double segments = 0;
  double retransmits = 0;
  std::set<FlowKey> flows;
  std::set<FlowKey> lossy;

  void Add(const Retransmission& record) {
    segments += record.segments;
    retransmits += record.retransmits;
    flows.insert(KeyOf(record.packet));
    if (record.retransmits > 0) lossy.insert(KeyOf(record.packet));
  }
  double Share() const { return retransmits / std::max(segments, 1.0); }
};

struct LossyHop {
  PartIndex port;
  PartIndex far_end;
  Episode episode;
  FlowTally crossing;
  FlowTally avoiding;
  std::optional<double> vanished;  // Packets that the port sent and its far end did not get.
};

// Each point is one host's report on its flows through the port.
std::map<PartIndex, Curve> LossByPort(const RuleInput& input, const Paths& paths) {
  std::map<PartIndex, std::map<std::pair<Time, PartIndex>, std::pair<Point, double>>> reports;
  for (const Retransmission& record : input.evidence.retransmissions) {
    const auto path = paths.find(KeyOf(record.packet));
    if (path == paths.end() || !record.time || !input.symptom.running.Contains(*record.time)) continue;
    for (const PartIndex port : path->second) {
      auto& [point, segments] = reports[port][{*record.time, record.part}];
      point = {*record.time - record.over, *record.time, point.value + record.retransmits, record.origin};
      segments += record.segments;
    }
  }
  std::map<PartIndex, Curve> curves;
  for (const auto& [port, points] : reports) {
    for (const auto& [key, report] : points) {
      curves[port].push_back(report.first);
      curves[port].back().value /= std::max(report.second, 1.0);
    }
  }
  return curves;
}

std::optional<double> Vanished(const RuleInput& input, const LossyHop& hop) {
  const Curve received = input.series.CurveOf(hop.far_end, Signal::kRxPackets);
  std::vector<double> losses;
  Duration compared{};
  for (const Point& sent : Within(input.series.CurveOf(hop.port, Signal::kTxPackets), hop.episode.span)) {
    const Point* const same = PointAt(received, sent.Middle());
    if (same == nullptr) continue;
    // Agents sample at the same moments. Others' intervals differ, and only their rates compare.
    const bool aligned = std::chrono::abs(same->to - sent.to) + std::chrono::abs(same->from - sent.from) <
                         (sent.to - sent.from) / 4;
    losses.push_back(sent.value - (aligned ? Total({*same}) / Seconds(sent.to - sent.from) : same->value));
    compared += sent.to - sent.from;
  }
  if (losses.size() < kSustainedPoints) return std::nullopt;
  // A burst between the two ends' readings shows as a loss and then a gain. Real loss is there most of the
  // time.
  const double rate = Quantile(losses, 0.25) >= 0 ? Mean(losses).value_or(0) : 0;
  return Median(losses) > 0 ? rate * Seconds(compared) : 0;
}

// TCP resends some segments that were not lost.
bool IsProven(const LossyHop& hop) {
  return hop.vanished > std::max(hop.crossing.retransmits / 3, kRetransmitsToSuspect);
}

std::vector<LossyHop> FindLossyHops(const RuleInput& input, const Paths& paths, Judgements& out) {
  std::vector<LossyHop> hops;
  for (const auto& [port, curve] : LossByPort(input, paths)) {
    if (curve.size() >= kSustainedPoints) out.checked["link.errors"_cause].insert(port);
    const std::optional<Episode> episode = FindRise(curve, kLossyShare, kOverOthers);
    if (!episode) continue;
    LossyHop hop{port, input.graph.FarEnd(port, episode->span.to).value_or(port), *episode};
    for (const Retransmission& record : input.evidence.retransmissions) {
      const auto path = paths.find(KeyOf(record.packet));
      if (path == paths.end() || record.time <= episode->span.from || record.time > episode->span.to)
        continue;
      if (path->second.contains(port)) hop.crossing.Add(record);
      if (!path->second.contains(port) && !path->second.contains(hop.far_end)) hop.avoiding.Add(record);
    }
    if (hop.crossing.retransmits < kRetransmitsToSuspect || hop.crossing.lossy.size() < kFlowsToSuspect)
      continue;
    hop.vanished = Vanished(input, hop);
    const bool stands_out = hop.avoiding.flows.size() >= kFlowsToSuspect &&
                            hop.crossing.Share() >= kOverOthers * hop.avoiding.Share();
    if (stands_out || IsProven(hop)) hops.push_back(std::move(hop));
  }
  return hops;
}

Suspect Accuse(const RuleInput& input, const LossyHop& hop) {
  const std::string text = fmt::format(
      "{} of the {} flows through {} retransmit, {} of their segments; the {} flows that avoid its link "
      "resend {}",
      hop.crossing.lossy.size(), hop.crossing.flows.size(), Spoken(input.graph, hop.port),
      Percent(hop.crossing.Share()), hop.avoiding.flows.size(), Percent(hop.avoiding.Share()));
  Suspect suspect = Slowing("link.errors"_cause, input.LinkAt(hop.port, hop.episode.span.to), hop.episode,
                            {Layer::kNic, text, hop.episode.origin});
  suspect.predicate = "is losing packets";
  suspect.sign = IsProven(hop) ? Sign::kMeasured : Sign::kInferred;
  if (IsProven(hop))
    suspect.Corroborate(
        {Layer::kPort,
         fmt::format("{} sent {:.0f} more packets than {} received", Spoken(input.graph, hop.port),
                     hop.vanished.value_or(0), Spoken(input.graph, hop.far_end)),
         input.series.CurveOf(hop.port, Signal::kTxPackets).back().origin});
  suspect.stands_down_for = {IsProven(hop) ? Reach::kPart : Reach::kAtOnce, {CauseClass::kDropsPackets}};
  return suspect;
}

Judgements JudgeSilentLoss(const RuleInput& input) {
  Judgements out;
  const std::vector<Retransmission>& records = input.evidence.retransmissions;
  if (records.empty()) return out;
  const Time latest = std::ranges::max(records, {}, &Retransmission::time).time.value_or(Time());
  std::vector<LossyHop> hops = FindLossyHops(input, FindPaths(input, latest), out);
  const bool proven = std::ranges::any_of(hops, IsProven);
  std::erase_if(hops, [&](const LossyHop& hop) { return (proven || hop.vanished) && !IsProven(hop); });
  if (hops.empty()) return out;
  std::set<std::string> links;
  for (const LossyHop& hop : hops)
    links.insert(Spoken(input.graph, input.LinkAt(hop.port, hop.episode.span.to)));
  if (links.size() == 1) {
    out.suspects.push_back(Accuse(input, hops.front()));
  } else {
    out.leads.push_back(
        {"The flows that retransmit all cross these, and nothing tells which loses their packets: " +
             Excerpt(Join({links.begin(), links.end()}, "; "), 400),
         CauseClass::kDropsPackets});
  }
  return out;
}

}  // namespace

Rule SilentLossRule() { return {{}, JudgeSilentLoss}; }

}  // namespace walkdown::inline diagnose
