// fabric.imbalance and fabric.congestion. ECN marks and CNPs are congestion control at work, so neither cause
// is reported unless the job suffered at that moment.
#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/rules/credit_waits.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `fabric.imbalance` and `fabric.congestion`
/// - A port is imbalanced when its share of the traffic rises {kSurgeFactor} times at its siblings' expense.
/// - A port is congested when its ECN marks or discards rise tenfold, or when sFlow shows drops in its queue.
/// - Neither is reported unless the job slowed at that moment.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kFabricImbalance("fabric.imbalance");
constexpr CauseId kFabricCongestion("fabric.congestion");

// The flows of a link that is down crowd onto its siblings.
CauseSpec FabricImbalanceCause() {
  return {.id = kFabricImbalance,
          .texts = {.predicate = "carries flows that its idle siblings should share",
                    .needs = "traffic by switch port (octet counters or sFlow), and the wiring",
                    .confirm = "Restart the job, or raise NCCL_IB_QPS_PER_CONNECTION: new flows hash "
                               "elsewhere. This disturbs the job.",
                    .action = "Spread the flows with more queue pairs, adaptive routing or another hash "
                              "seed. No part is faulty."},
          .owner = Owner::kNetwork,
          .drain = Drain::kNever,
          .rerun = Rerun::kHelps,
          .shown_by = Telemetry::kNetworkCounters,
          .needs = {kInterfacesModule, kNeighbourTable},
          .slows = Mechanism::kNetwork,
          .follows_from = {{Reach::kDevice, {"link.down"_cause, "link.flap"_cause}},
                           {Reach::kWholeJob, {"switch.down"_cause}},
                           {Reach::kNextHop, {"fabric.imbalance"_cause}}}};
}

// The queues behind a paused NIC fill.
CauseSpec FabricCongestionCause() {
  return {
      .id = kFabricCongestion,
      .texts = {.predicate = "is congested",
                .needs =
                    "ECN marks, discards or waits for credit by switch port, or sFlow drop notifications",
                .confirm = "The port's queue counters and top flows show who fills it, or its configuration "
                           "a rate limit. It does not disturb the job.",
                .action =
                    "Remove the rate limit, or move the competing traffic or the job. No part is faulty."},
      .owner = Owner::kNetwork,
      .drain = Drain::kNever,
      .rerun = Rerun::kMayHelp,
      .shown_by = Telemetry::kNetworkCounters,
      .needs = {kInterfacesModule, kRdmaCounters},
      .classes = {CauseClass::kDropsPackets},
      .slows = Mechanism::kNetwork,
      .follows_from = {
          {Reach::kWholeJob, {"pcie.degraded"_cause, "nic.pause_storm"_cause, "switch.down"_cause}},
          {Reach::kDevice, {"link.down"_cause, "link.flap"_cause}},
          {Reach::kNextHop, {"fabric.imbalance"_cause}}}};
}

// One more flow on a port that had two.
constexpr double kSurgeFactor = 1.4;
// sFlow's estimate for half a minute is off by a quarter, so a level needs several.
constexpr std::size_t kPointsOfALoad = 5;
constexpr std::size_t kCongestionDropsToSuspect = 10;

struct PortLoad {
  Signal signal;
  Curve traffic;
  Curve share;  // Of the mean port's traffic at the time, which takes the job's own pace out.
  Curve usual;  // The mean port's traffic.

  // By bytes, since between two bursts a trickle can be all of the traffic.
  std::optional<double> ShareWithin(const Interval& span) const {
    const double all = MeanWithin(usual, span).value_or(0);
    return all > 0 ? std::optional(MeanWithin(traffic, span).value_or(0) / all) : std::nullopt;
  }
};

// A VLAN's interface, a bridge or a bond repeats the traffic of the ports that have cables.
bool IsVirtual(const Graph& graph, PartIndex port) {
  const std::string name = Lower(graph[port].label);
  const auto cabled = [&](PartIndex other) { return graph.FarEnd(other).has_value(); };
  return !cabled(port) && ContainsAny(name, {"vlan", "bond", "portchannel", "port-channel", "br"}) &&
         std::ranges::any_of(graph.Children(graph[port].parent.value_or(port), PartKind::kPort), cabled);
}

std::map<PartIndex, PortLoad> ReadLoads(const RuleInput& input) {
  std::map<PartIndex, PortLoad> loads;
  std::vector<double> spacings;
  for (const PartIndex port : input.graph.OfKind(PartKind::kPort)) {
    for (const Signal signal : {Signal::kTxBytes, Signal::kSampledTxRate}) {
      Curve traffic = Within(input.Running(port, signal), input.symptom.running);
      if (traffic.size() < 2 * kPointsOfALoad || IsVirtual(input.graph, port)) continue;
      spacings.push_back(Seconds(traffic.back().to - traffic.back().from));
      loads.emplace(port, PortLoad{signal, traffic, traffic, traffic});
      break;
    }
  }
  // Ports that are sampled every second are compared second by second, since a step's traffic comes in a
  // burst.
  const Duration spacing = FromSeconds(Median(std::move(spacings)).value_or(0));
  const Duration width = spacing > 0s && spacing < 10s
                             ? std::max<Duration>(std::chrono::round<std::chrono::seconds>(spacing), 1s)
                             : 1min;
  const auto bucket = [&](const Point& point) { return point.Middle().time_since_epoch() / width; };
  std::map<std::int64_t, std::pair<double, double>> sums;  // Traffic and points.
  for (const auto& [port, load] : loads) {
    for (const Point& point : load.traffic) {
      sums[bucket(point)].first += point.value;
      ++sums[bucket(point)].second;
    }
  }
  for (auto& [port, load] : loads) {
    for (std::size_t i = 0; i < load.share.size(); ++i) {
      const auto [traffic, points] = sums[bucket(load.share[i])];
      load.usual[i].value = traffic / points;
      load.share[i].value = traffic > 0 ? load.share[i].value * points / traffic : 0;
    }
  }
  return loads;
}

// The ports among which a switch may spread one flow: a leaf's uplinks, or a spine's links to one leaf.
std::set<PartIndex> Siblings(const RuleInput& input, PartIndex port) {
  const Graph& graph = input.graph;
  const auto far_device = [&](PartIndex end) {
    const std::optional<PartIndex> far = graph.FarEnd(end);
    return far ? graph[*far].parent : std::nullopt;
  };
  const auto faces_host = [&](PartIndex end) {
    const std::optional<PartIndex> device = far_device(end);
    return device && graph[*device].kind == PartKind::kHost;
  };
  std::set<PartIndex> siblings;
  if (faces_host(port)) return siblings;
  const std::vector<PartIndex> ports = graph.Children(graph[port].parent.value_or(port), PartKind::kPort);
  const bool is_leaf = std::ranges::any_of(ports, faces_host);
  for (const PartIndex other : ports) {
    if (is_leaf ? !faces_host(other) : far_device(port) && far_device(other) == far_device(port))
      siblings.insert(other);
  }
  // Without wiring, two ports that carried packets for one address lead to the same place.
  std::set<std::string> destinations;
  for (const Flow& flow : input.evidence.flows) {
    if (flow.egress == port) destinations.insert(flow.packet.destination_ip);
  }
  for (const Flow& flow : input.evidence.flows) {
    if (graph[flow.egress].parent == graph[port].parent && destinations.contains(flow.packet.destination_ip))
      siblings.insert(flow.egress);
  }
  siblings.erase(port);
  return siblings;
}

void AddCongestionSigns(const RuleInput& input, Suspect& suspect) {
  suspect.effect.nature = Nature::kNormal;
  for (const Signal signal : {Signal::kCnpsHandled, Signal::kTransmitWait}) {
    const auto sender = input.RiseOnJobNics(signal, TriggerOf(signal).floor, suspect.onset);
    if (!sender) continue;
    suspect.via = sender->first;
    const Fact fact = input.Compare(Layer::kNic, sender->first, signal, sender->second);
    if (std::ranges::count(suspect.facts, fact.text, &Fact::text) == 0) suspect.Corroborate(fact);
  }
}

// A port whose share of the traffic rose: at its siblings' expense, or with traffic from elsewhere.
std::optional<Suspect> JudgeSurge(const RuleInput& input, PartIndex port,
                                  const std::map<PartIndex, PortLoad>& loads) {
  const PortLoad& load = loads.at(port);
  const std::optional<std::size_t> split = BestSplit(Values(load.share), kPointsOfALoad);
  if (!split) return std::nullopt;
  const Episode surge = EpisodeOf(load.share, *split, load.share.size());
  const double before = load.ShareWithin({.to = surge.span.from}).value_or(0);
  const double level = load.ShareWithin(surge.span).value_or(0);
  if (level < kSurgeFactor * std::max(before, 1.0)) return std::nullopt;

  double shed = 0;
  std::vector<std::string> idle;
  for (const PartIndex sibling : Siblings(input, port)) {
    const auto found = loads.find(sibling);
    if (found == loads.end()) continue;
    const double had = found->second.ShareWithin({.to = surge.span.from}).value_or(0);
    const double has = found->second.ShareWithin(surge.span).value_or(had);
    if (has > had / kSurgeFactor || had == 0) continue;
    shed += had - has;
    idle.push_back(fmt::format("{} to {}B/s", input.graph[sibling].label,
                               Figure(MeanWithin(found->second.traffic, surge.span).value_or(0))));
  }
  const bool moved = shed >= (level - before) / 2;
  const Episode traffic = EpisodeOf(load.traffic, *split, load.traffic.size());
  Suspect suspect = Slowing(moved ? kFabricImbalance : kFabricCongestion, port, traffic,
                            input.Compare(Layer::kPort, port, load.signal, traffic));
  if (moved)
    suspect.facts.push_back({Layer::kPort,
                             "its siblings fell at the same time: " + Excerpt(Join(idle, ", "), 120),
                             surge.origin});
  AddCongestionSigns(input, suspect);
  return suspect;
}

void JudgeQueueCounters(const RuleInput& input, std::map<PartIndex, Suspect>& congested, Judgements& out) {
  for (const Signal signal : {Signal::kEcnMarks, Signal::kTxDiscards}) {
    std::vector<std::pair<PartIndex, Episode>> rises;
    for (const PartIndex port : input.series.PartsWith(signal)) {
      const Curve rates = input.Running(port, signal);
      if (rates.size() >= kSustainedPoints) out.checked[kFabricCongestion].insert(port);
      if (const std::optional<Episode> rise = input.Rise(port, signal)) rises.emplace_back(port, *rise);
    }
    for (const auto& [port, rise] : rises) {
      // Back-pressure makes the ports upstream of a bottleneck mark a little too.
      const auto dwarfs = [&, &own = rise](const auto& other) {
        return Coincide(other.second.Onset(), own.Onset()) && own.level < other.second.level / 4;
      };
      if (std::ranges::any_of(rises, dwarfs)) continue;
      const Fact fact = input.Compare(Layer::kPort, port, signal, rise);
      const auto [entry, added] = congested.try_emplace(port, Slowing(kFabricCongestion, port, rise, fact));
      if (!added) entry->second.Corroborate(fact);
    }
  }
}

void JudgeQueueDrops(const RuleInput& input, std::map<PartIndex, Suspect>& congested) {
  // sFlow's no_buffer_space, red, traffic_shaping and unknown_buffer.
  constexpr auto kQueueReasons = std::to_array<std::uint32_t>({259, 260, 261, 287});
  std::map<PartIndex, std::vector<const Drop*>> by_port;
  for (const Drop& drop : input.evidence.drops) {
    if (drop.egress && std::ranges::binary_search(kQueueReasons, drop.reason))
      by_port[*drop.egress].push_back(&drop);
  }
  for (const auto& [port, drops] : by_port) {
    if (PacketsIn(drops) < kCongestionDropsToSuspect) continue;
    const Fact fact{Layer::kPort,
                    fmt::format("{} reported {} packets dropped from a full or shaped queue",
                                Spoken(input.graph, port), PacketsIn(drops)),
                    drops.front()->origin};
    const auto [entry, added] = congested.try_emplace(port, Suspect{.cause = kFabricCongestion,
                                                                    .part = port,
                                                                    .onset = drops.front()->time,
                                                                    .until = drops.back()->time,
                                                                    .effect = {.harm = Harm::kSlows},
                                                                    .facts = {fact}});
    if (!added) entry->second.Corroborate(fact);
  }
}

Judgements JudgeFabricLoad(const RuleInput& input) {
  Judgements out;
  std::map<PartIndex, Suspect> congested;
  JudgeQueueCounters(input, congested, out);
  JudgeQueueDrops(input, congested);
  JudgeCreditWaits(input, congested, out);
  for (auto& [port, suspect] : congested) AddCongestionSigns(input, suspect);

  const std::map<PartIndex, PortLoad> loads = ReadLoads(input);
  std::vector<Suspect> crowded;
  for (const auto& [port, load] : loads) {
    if (input.graph.FarEnd(port) || load.signal == Signal::kSampledTxRate)
      out.checked[kFabricImbalance].insert(port);
    std::optional<Suspect> surge = JudgeSurge(input, port, loads);
    if (!surge) continue;
    if (surge->cause == kFabricImbalance) {
      out.suspects.push_back(std::move(*surge));
    } else if (const auto known = congested.find(port); known != congested.end()) {
      known->second.Corroborate(surge->facts.front());
    } else if (surge->supports.Has(Support::kSecondSignal)) {
      crowded.push_back(std::move(*surge));
    }
  }
  // Extra traffic crosses several ports, and without queue counters only a lone one can be named.
  if (congested.empty() && crowded.size() == 1) out.suspects.push_back(std::move(crowded.front()));
  for (auto& [port, suspect] : congested) out.suspects.push_back(std::move(suspect));
  return out;
}

}  // namespace

Rule FabricLoadRule() { return {{FabricImbalanceCause(), FabricCongestionCause()}, JudgeFabricLoad}; }

}  // namespace walkdown::inline diagnose
