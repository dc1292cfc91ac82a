// link.degraded. A host's front-end and storage ports are slower than its compute ports by design, so a port
// is compared with its own past, with the same port of like hosts, and only then with its neighbours.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/likeness.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `link.degraded`
/// - A port is suspected when its rate is below its own past, or below that of the same port on two like
///   hosts.
/// - Ports that are down, ports below {kSlowestFabricRate} Gb/s, and a host whose ports are all slower are
///   not suspected.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kLinkDegraded("link.degraded");

CauseSpec LinkDegradedCause() {
  return {
      .id = kLinkDegraded,
      .texts = {.predicate = "is up at less than its usual speed or width",
                .needs = "each port's rate over time, or ibstat or ethtool from three hosts",
                .confirm = "`iblinkinfo`, `ibstatus` or `ethtool` at either end still shows the lower "
                           "rate, and nobody configured it. It does not disturb the job.",
                .action = "Take the link out of service and reset the port. If it trains low again, reseat "
                          "both ends, then replace the optics or the cable."},
      .owner = Owner::kNetwork,
      .drain = Drain::kAlways,
      .rerun = Rerun::kHelpsElsewhere,
      .shown_by = Telemetry::kNetworkCounters,
      .needs = {{kNodeExporterFlags, "--collector.infiniband"}},
      .classes = {CauseClass::kSlowsOneRank},
      .slows = Mechanism::kNetwork,
      .remedy = {"fabric", Repair::kTicket, Urgency::kAfterTheJob},
      .follows_from = {{Reach::kPart, {"link.down"_cause, "link.errors"_cause}}},
      .explains = {{Reach::kPart, {"fabric.congestion"_cause, "nic.pause_storm"_cause}}},
      .retest = Retest{.between_hosts = true}};
}

// Slower ports are for management, and their rate depends on whichever switch they were plugged into.
constexpr double kSlowestFabricRate = 25;
// With two hosts, either may be the odd one.
constexpr std::size_t kHostsToCompareRates = 3;
// Hosts have their compute ports in fours, one for each GPU or each pair.
constexpr std::size_t kComputePortsInASet = 4;

using LinkRates = std::map<PartIndex, Reading>;
using EndsByRate = std::map<double, std::vector<PartIndex>>;

// A port that is down reports a placeholder, and the two readings of one scrape may straddle a drop.
Curve WhileLinkIsUp(const RuleInput& input, PartIndex end, Signal signal) {
  Curve curve = input.series.CurveOf(end, signal);
  const Curve states = input.series.CurveOf(end, Signal::kLinkUp);
  std::erase_if(curve, [&](const Point& point) {
    const Point* const state = PointAt(states, point.to);
    return point.value <= 0 || (state != nullptr && state->value == 0);
  });
  return curve;
}

class LinkRateJudge {
 public:
  explicit LinkRateJudge(const RuleInput& input) : input_(input), graph_(input.graph) {}

  Judgements Judge() {
    for (const PartIndex end : input_.series.PartsWith(Signal::kLinkRate)) {
      JudgePast(end);
      const std::optional<Reading> rate = input_.series.Latest(end, Signal::kLinkRate);
      const std::optional<Reading> state = input_.series.Latest(end, Signal::kLinkUp);
      if (rate && rate->value > 0 && (!state || state->value > 0) && graph_[end].kind == PartKind::kNic)
        rates_.emplace(end, *rate);
    }
    std::map<std::string, EndsByRate> across_hosts;
    std::map<std::pair<std::optional<PartIndex>, std::string>, EndsByRate> within_hosts;
    for (const auto& [nic, rate] : rates_) {
      const Part& part = graph_[nic];
      const std::string kind = fmt::format("{}/{}", PropertyValue(part, kAdapterTypeProperty),
                                           PropertyValue(part, kLinkLayerProperty));
      const std::string_view model = GpuModelOfHost(graph_, part.parent.value_or(nic));
      across_hosts[fmt::format("{}/{}/{}", part.label, kind, model)][rate.value].push_back(nic);
      if (!PropertyValue(part, kLinkLayerProperty).empty())
        within_hosts[{part.parent, kind}][rate.value].push_back(nic);
    }
    for (const auto& [slot, by_rate] : across_hosts) JudgeAcrossHosts(by_rate);
    for (const auto& [host, by_rate] : within_hosts) JudgeWithinHost(by_rate);
    for (auto& [link, suspect] : suspects_) out_.suspects.push_back(std::move(suspect));
    return std::move(out_);
  }

 private:
  void JudgePast(PartIndex end) {
    const Curve rates = WhileLinkIsUp(input_, end, Signal::kLinkRate);
    if (rates.size() < 2 || rates.front().value < kSlowestFabricRate) return;
    if (rates.size() > kMostSnapshots) out_.checked[kLinkDegraded].insert(end);
    const double usual = rates.front().value;
    std::optional<Episode> fall = FindEpisode(rates, [&](const Point& point) { return point.value < usual; });
    if (rates.size() <= kMostSnapshots && rates.back().value < usual)
      fall = EpisodeOf(rates, rates.size() - 1, rates.size());
    if (!fall || !input_.IsCurrent(fall->span.to)) return;
    Raise(end, Slowing(kLinkDegraded, input_.LinkAt(end, fall->span.from), *fall,
                       input_.Compare(LayerOfEnd(graph_, end), end, Signal::kLinkRate, *fall)));
  }

  void JudgeAcrossHosts(const EndsByRate& by_rate) {
    const auto& [usual, majority] =
        *std::ranges::max_element(by_rate, {}, [](const auto& entry) { return entry.second.size(); });
    std::size_t hosts = 0;
    for (const auto& [rate, nics] : by_rate) hosts += nics.size();
    for (const auto& [rate, nics] : by_rate) {
      if (nics.size() > 1) like_other_hosts_.insert(nics.begin(), nics.end());
      if (hosts < kHostsToCompareRates || 3 * majority.size() < 2 * hosts) continue;
      for (const PartIndex nic : nics) {
        const bool slower = rate < usual && usual >= kSlowestFabricRate;
        if (!slower) {
          out_.checked[kLinkDegraded].insert(nic);
        } else if (!IsOfSlowerDesign(nic, usual)) {
          RaiseStanding(
              nic,
              Compared(nic, fmt::format("{} on {}", graph_[nic].label, Count(majority.size(), "other host")),
                       usual));
        }
      }
    }
  }

  // Cables fail one at a time, so a host with several ports and none at the usual rate was built so.
  bool IsOfSlowerDesign(PartIndex nic, double usual) const {
    std::size_t alike = 0;
    for (const PartIndex other : graph_.Children(graph_[nic].parent.value_or(nic), PartKind::kNic)) {
      const auto rate = rates_.find(other);
      if (rate == rates_.end()) continue;
      if (rate->second.value >= usual) return false;
      if (rate->second.value == rates_.at(nic).value) ++alike;
    }
    return alike > 1;
  }

  // One slow port beside seven fast ones is the eighth of their set. Beside eight, it serves something else.
  void JudgeWithinHost(const EndsByRate& by_rate) {
    const auto& [usual, fast] = *by_rate.rbegin();
    if (usual < kSlowestFabricRate || fast.size() % kComputePortsInASet == 0) return;
    std::vector<PartIndex> slow;
    std::size_t ways = 0;
    for (const auto& [rate, nics] : by_rate) {
      if (3 * nics.size() > fast.size() || (fast.size() + nics.size()) % kComputePortsInASet != 0) continue;
      slow.insert(slow.end(), nics.begin(), nics.end());
      ++ways;
    }
    const auto width = [&](PartIndex nic) {
      const std::optional<Reading> lanes = input_.series.Latest(nic, Signal::kLinkWidth);
      return lanes ? lanes->value : 0;
    };
    for (const PartIndex nic : slow) {
      if (like_other_hosts_.contains(nic)) continue;
      const Fact fact = Compared(nic, Count(fast.size(), "like port") + " of its host", usual);
      // At full width, only the adapter's type tells it from an older card.
      const bool alike =
          !PropertyValue(graph_[nic], kAdapterTypeProperty).empty() || width(nic) < width(fast.front());
      if (alike && ways == 1) {
        RaiseStanding(nic, fact);
      } else {
        out_.doubts.push_back({kLinkDegraded, fact});
      }
    }
  }

  Fact Compared(PartIndex nic, const std::string& peers, double usual) const {
    const Reading& rate = rates_.at(nic);
    return {Layer::kNic,
            fmt::format("{} is up at {} Gb/s, against {} Gb/s for {}", Spoken(graph_, nic),
                        Figure(rate.value), Figure(usual), peers),
            rate.origin};
  }

  void RaiseStanding(PartIndex nic, const Fact& fact) {
    Raise(nic, {.cause = kLinkDegraded,
                .part = input_.LinkAt(nic, {}),
                .effect = {.harm = Harm::kSlows},
                .facts = {fact},
                .predicate = fmt::format("is up at only {} Gb/s, less than its peers' speed",
                                         Figure(rates_.at(nic).value))});
  }

  void Raise(PartIndex end, Suspect suspect) {
    suspect.sign = Sign::kReported;
    // A ring is as fast as its slowest hop. Traffic between switches has other ways to go.
    suspect.effect.exposure = CertainIf(!graph_.To(end, EdgeKind::kSendsVia).empty());
    const auto [known, added] = suspects_.try_emplace(suspect.part, suspect);
    if (added) return;
    known->second.facts.push_back(suspect.facts.front());
    known->second.effect.exposure = std::max(known->second.effect.exposure, suspect.effect.exposure);
  }

  const RuleInput& input_;
  const Graph& graph_;
  LinkRates rates_;  // Of the NICs that are up.
  std::set<PartIndex> like_other_hosts_;
  std::map<PartIndex, Suspect> suspects_;
  Judgements out_;
};

Judgements JudgeLinkRates(const RuleInput& input) { return LinkRateJudge(input).Judge(); }

}  // namespace

Rule LinkRateRule() { return {{LinkDegradedCause()}, JudgeLinkRates}; }

}  // namespace walkdown::inline diagnose
