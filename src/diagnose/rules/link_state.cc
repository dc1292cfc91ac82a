// link.flap, link.down and switch.down.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/link_history.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `link.flap`, `link.down` and `switch.down`
/// - A link flaps when it drops {kDropsToSuspect} times. It is also suspected on one drop that lasts or that
///   stalls the job, and when NCCL used a port that is down now.
/// - Unused ports and drops in the first {kSettlingTime} after a boot are not suspected.
/// - Links that fall together are not suspected. When they are most of a switch's links, and at least
///   {kLinksForSharedCause}, the switch is.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kLinkFlap("link.flap");
constexpr CauseId kLinkDown("link.down");
constexpr CauseId kSwitchDown("switch.down");

// Months may pass between a healthy link's drops, and minutes between a flapping one's.
CauseSpec LinkFlapCause() {
  return {.id = kLinkFlap,
          .texts = {.predicate = "goes down and comes back",
                    .needs = "link-down counters over time, or the kernel log",
                    .confirm = "The switch's log shows the same drops on its port, with no configuration "
                               "change beside them. It does not disturb the job.",
                    .action = "Take the link out of service. Clean and reseat both ends, then replace the "
                              "optics or the cable."},
          .owner = Owner::kNetwork,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kNetworkCounters,
          .needs = {{kNodeExporterFlags, "--collector.netclass"}},
          .classes = {CauseClass::kSlowsOneRank, CauseClass::kDropsPackets, CauseClass::kCutsTraffic},
          .slows = Mechanism::kNetwork,
          .remedy = {"fabric", Repair::kTicket, Urgency::kAfterTheJob},
          .recovery = {.quiet = 15min, .same_incident_as = kLinkDown, .never_revised_to_it = true},
          .follows_from = {{Reach::kDeviceAtOnce, {"switch.down"_cause}}}};
}

CauseSpec LinkDownCause() {
  return {.id = kLinkDown,
          .texts = {.predicate = "went down and stayed down",
                    .needs = "port states over time, or the kernel log",
                    .confirm = "`ibstat` or `ethtool` at one end still shows no link, and nobody shut the "
                               "port. It does not disturb the job.",
                    .action = "Reseat both ends, then replace the optics or the cable. Restart the job "
                              "without a host that lost its link."},
          .owner = Owner::kNetwork,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kNetworkCounters,
          .locus = Locus::kHost,
          .needs = {{kNodeExporterFlags, "--collector.netclass"}},
          .classes = {CauseClass::kDropsPackets, CauseClass::kCutsTraffic, CauseClass::kFollowsPowerOff},
          .slows = Mechanism::kNetwork,
          .remedy = {"fabric", Repair::kTicket, Urgency::kAtOnce},
          .recovery = {.when = EndsWhen::kPartWorks},
          .follows_from = {{Reach::kDevice, {"switch.down"_cause}}}};
}

CauseSpec SwitchDownCause() {
  return {
      .id = kSwitchDown,
      .texts = {.predicate = "lost its links together",
                .needs = "port states over time, and the wiring (LLDP, ibnetdiscover or a cabling plan)",
                .confirm =
                    "The switch's uptime or log shows a restart at that time. It does not disturb the job.",
                .action = "Open one network ticket for the switch. Drain no host: their NICs are fine."},
      .owner = Owner::kNetwork,
      .drain = Drain::kNever,
      .rerun = Rerun::kHelpsElsewhere,
      .shown_by = Telemetry::kNetworkCounters,
      .needs = {kInterfacesModule, kNeighbourTable},
      .classes = {CauseClass::kDropsPackets, CauseClass::kCutsTraffic},
      .slows = Mechanism::kNetwork,
      .recovery = {.when = EndsWhen::kPartWorks}};
}

using Histories = std::map<PartIndex, LinkHistory>;

// One drop may be a technician reseating a cable, and two a reboot of the far end.
constexpr std::size_t kDropsToSuspect = 3;
// Cables do not fail in threes at the same moment.
constexpr std::size_t kLinksForSharedCause = 3;

// The job's transfers that ran out of retries to or from these NICs.
std::optional<Fact> FailedTransfer(const RuleInput& input, const std::vector<PartIndex>& ends) {
  for (const PartIndex end : ends) {
    const ProcessFailure* const error = input.errors.TransferVia(end);
    if (error == nullptr) continue;
    const CommError& transfer = *error->comm();
    return Fact{Layer::kCollective,
                fmt::format("a transfer from {}{} failed with status {}", Spoken(input.graph, error->part),
                            transfer.peer.empty() ? "" : " to " + transfer.peer, transfer.status.value_or(0)),
                error->origin};
  }
  return std::nullopt;
}

Suspect FromHistory(const RuleInput& input, CauseId cause, PartIndex part, const LinkHistory& history,
                    const std::vector<PartIndex>& ends) {
  Suspect suspect{.cause = cause,
                  .part = part,
                  .sign = Sign::kReported,
                  .onset = history.first_drop,
                  .until = history.last_drop,
                  .effect = {.harm = Harm::kStopsOrSlows},
                  .supports = Supports().Add(Support::kSecondSignal, history.facts.size() > 1),
                  .facts = history.facts};
  if (std::optional<Fact> failure = FailedTransfer(input, ends)) {
    suspect.supports.Add(
        Support::kTiedToStop,
        history.ends_down ||
            Coincide(history.last_drop, input.symptom.stop ? input.symptom.stop->onset : std::nullopt));
    suspect.Corroborate(std::move(*failure));
  }
  return suspect;
}

// The largest group among `links` that went down together.
std::vector<PartIndex> FellTogether(const Histories& histories, const std::vector<PartIndex>& links) {
  std::vector<PartIndex> fallen = links;
  std::erase_if(fallen, [&](PartIndex link) { return histories.at(link).drops == 0; });
  std::vector<PartIndex> largest;
  for (const PartIndex link : fallen) {
    std::vector<PartIndex> group = fallen;
    std::erase_if(group, [&](PartIndex other) {
      return !Coincide(histories.at(other).last_drop, histories.at(link).last_drop);
    });
    if (group.size() > largest.size()) largest = std::move(group);
    if (largest.size() == fallen.size()) break;
  }
  return largest;
}

// A few lines of a kernel log show some of a link's changes, and rule none out.
bool WasLinkWatched(const RuleInput& input, PartIndex link) {
  return std::ranges::any_of(input.graph.Ends(link), [&](PartIndex end) {
    const std::optional<PartIndex> host = input.graph[end].parent;
    return !input.series.Of(end, Signal::kLinkUp).empty() ||
           !input.series.Of(end, Signal::kLinkDowns).empty() ||
           (host && input.evidence.hosts_with_whole_kernel_log.contains(*host));
  });
}

void JudgeSwitch(const RuleInput& input, PartIndex device, const std::vector<PartIndex>& links,
                 const Histories& histories, std::set<PartIndex>& explained, Judgements& out) {
  const Graph& graph = input.graph;
  out.checked[kSwitchDown].insert(device);
  const std::vector<PartIndex> fallen = FellTogether(histories, links);
  std::vector<PartIndex> ends;
  std::set<std::optional<PartIndex>> neighbours;
  for (const PartIndex link : fallen) {
    for (const PartIndex end : graph.Ends(link)) {
      ends.push_back(end);
      if (graph[end].parent != device) neighbours.insert(graph[end].parent);
    }
  }
  // Links to a single neighbour fall with that neighbour.
  if (fallen.size() < kLinksForSharedCause || neighbours.size() == 1 || 2 * fallen.size() <= links.size())
    return;
  Suspect suspect = FromHistory(input, kSwitchDown, device, histories.at(fallen.front()), ends);
  suspect.sign = Sign::kMeasured;
  suspect.onset = suspect.until;
  suspect.effect.exposure = CertainIf(input.path.Holds(device) == OnPath::kYes);
  suspect.Corroborate({Layer::kPort,
                       fmt::format("{} of the {} watched links of {} went down together", fallen.size(),
                                   links.size(), Spoken(graph, device)),
                       suspect.facts.front().origin});
  explained.insert(fallen.begin(), fallen.end());
  out.suspects.push_back(std::move(suspect));
}

// Without wiring, a port that drops exactly when a NIC does is that NIC's far end, and the NIC stands for the
// link.
bool MirrorsNic(const RuleInput& input, const Histories& histories, PartIndex port) {
  const LinkHistory& own = histories.at(port);
  return input.graph[port].kind == PartKind::kPort && std::ranges::any_of(histories, [&](const auto& other) {
           return input.graph[other.first].kind == PartKind::kNic && other.second.drops > 0 &&
                  Coincide(other.second.first_drop, own.first_drop) &&
                  Coincide(other.second.last_drop, own.last_drop);
         });
}

// Without wiring, the switch that many links fell with is the one that stopped answering at that moment.
void JudgeSilentSwitch(const RuleInput& input, const std::vector<PartIndex>& fallen,
                       const Histories& histories, Judgements& out) {
  const LinkHistory& history = histories.at(fallen.front());
  for (const PartIndex device :
       history.last_drop ? input.graph.OfKind(PartKind::kSwitch) : std::vector<PartIndex>()) {
    std::optional<Point> last;
    const Interval outage{history.last_drop.value_or(Time()) + 45s,
                          history.last_drop.value_or(Time()) + kSameMoment};
    bool answered = false;
    for (const PartIndex port : input.graph.Children(device, PartKind::kPort)) {
      const Curve states = input.series.CurveOf(port, Signal::kLinkUp);
      answered = answered || !Within(states, outage).empty();
      if (const Curve before = Within(states, {outage.from - 2 * kSameMoment, outage.from}); !before.empty())
        last = before.back();
    }
    if (answered || !last) continue;
    Suspect suspect = FromHistory(input, kSwitchDown, device, history, fallen);
    suspect.sign = Sign::kInferred;
    suspect.effect.nature = Nature::kNormal;
    suspect.facts.push_back(
        {Layer::kPort,
         fmt::format("{} stopped reporting at {}, as {} went down", Spoken(input.graph, device),
                     ClockTime(last->to), Count(fallen.size(), "link")),
         last->origin});
    out.suspects.push_back(std::move(suspect));
  }
}

Judgements JudgeLinkState(const RuleInput& input) {
  Judgements out;
  const Graph& graph = input.graph;
  const Histories histories = ReadLinkHistories(input);
  std::map<PartIndex, std::vector<PartIndex>> by_device;
  std::vector<PartIndex> unwired;
  for (const auto& [link, history] : histories) {
    for (const PartIndex end : graph.Ends(link)) {
      // A cable that has been moved since fell on its own.
      if (input.LinkAt(end, {}) == link || end == link)
        by_device[graph[end].parent.value_or(end)].push_back(link);
    }
    if (graph[link].kind != PartKind::kLink) unwired.push_back(link);
    if (!WasLinkWatched(input, link)) continue;
    out.checked[kLinkFlap].insert(link);
    out.checked[kLinkDown].insert(link);
  }

  // Links that fell together are no suspects, even when what they share is unknown: a host that restarted,
  // or a switch that the evidence does not show.
  std::set<PartIndex> explained;
  for (const auto& [device, links] : by_device) {
    if (graph[device].kind == PartKind::kSwitch) JudgeSwitch(input, device, links, histories, explained, out);
    const std::vector<PartIndex> fallen = FellTogether(histories, links);
    if (fallen.size() >= kLinksForSharedCause || (fallen.size() > 1 && fallen.size() == links.size()))
      explained.insert(fallen.begin(), fallen.end());
  }
  if (const std::vector<PartIndex> fallen = FellTogether(histories, unwired);
      fallen.size() >= kLinksForSharedCause) {
    std::set<std::optional<PartIndex>> hosts;
    for (const PartIndex end : fallen) hosts.insert(graph.HostOf(end));
    if (hosts.size() > 2) JudgeSilentSwitch(input, fallen, histories, out);
    explained.insert(fallen.begin(), fallen.end());
  }

  for (const auto& [link, history] : histories) {
    const std::size_t shared_drops = explained.contains(link) ? kDropsToSuspect - 1 : 0;
    if (history.drops <= shared_drops || MirrorsNic(input, histories, link)) continue;
    // A link that flapped and then died began to fail with its first drop.
    const bool down = history.ends_down && history.drops < kDropsToSuspect;
    Suspect suspect = FromHistory(input, down ? kLinkDown : kLinkFlap, link, history, graph.Ends(link));
    if (down) suspect.onset = history.last_drop;
    if (const std::optional<Slowdown>& slowdown = input.symptom.slowdown;
        slowdown && !slowdown->shifts.empty() && !history.ends_down) {
      // A link that is down for longer makes its transfers run out of retries.
      constexpr double kLongestOutageSeconds = 30;
      suspect.cost = Cost::OfLostShare(static_cast<double>(history.drops) * kLongestOutageSeconds /
                                           std::max(Seconds(slowdown->span.Length()), 1.0),
                                       Count(history.drops, "short outage"));
    }
    suspect.effect.nature = FaultIf(down || history.drops >= kDropsToSuspect);
    // Traffic between switches has other ways to go. A NIC has none.
    suspect.effect.exposure = CertainIf(suspect.effect.IsFault() && suspect.onset && graph.HostOf(link));
    out.suspects.push_back(std::move(suspect));
  }
  return out;
}

}  // namespace

Rule LinkStateRule() { return {{LinkFlapCause(), LinkDownCause(), SwitchDownCause()}, JudgeLinkState}; }

}  // namespace walkdown::inline diagnose
