// fabric.acl and fabric.miscabled: the fabric does what it was told, and was told wrong.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `fabric.acl` and `fabric.miscabled`
/// - A switch is suspected when its filter drops {kFilteredToSuspect} of the job's own packets.
/// - A cable is suspected when it is found where the plan has another.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kFabricAcl("fabric.acl");
constexpr CauseId kFabricMiscabled("fabric.miscabled");

CauseSpec FabricAclCause() {
  return {
      .id = kFabricAcl,
      .texts = {.predicate = "is dropping the job's packets in a filter",
                .needs = "sFlow dropped-packet notifications",
                .confirm = "The switch's ACL hit counters show the rule, and its change log who added it. It "
                           "does not disturb the job.",
                .action = "Have the rule removed or corrected, then restart the job. Drain no host."},
      .owner = Owner::kNetwork,
      .drain = Drain::kNever,
      .rerun = Rerun::kFailsAgain,
      .shown_by = Telemetry::kNetworkCounters,
      .needs =
          {{kEachSwitch,
            "dropmon { group=1 start=on sw=off hw=on }  # in hsflowd.conf; then give a capture of UDP 6343"}},
      .classes = {CauseClass::kDropsPackets, CauseClass::kCutsTraffic},
      .slows = Mechanism::kNetwork};
}

CauseSpec FabricMiscabledCause() {
  return {.id = kFabricMiscabled,
          .texts = {.predicate = "differs from the cabling plan",
                    .needs = "both a cabling plan (DOT) and LLDP or ibnetdiscover",
                    .confirm = "Read the labels on both ends of the cable. It does not disturb the job.",
                    .action = "Move the cable in a maintenance window, or correct the plan."},
          .owner = Owner::kNetwork,
          .drain = Drain::kNever,
          .rerun = Rerun::kMayHelp,
          .shown_by = Telemetry::kNetworkCounters,
          .needs = {kNeighbourTable, {kFilesGiven, "the cabling plan, as DOT, containerlab or CSV"}}};
}

// A connection retries seven times before it fails, so a filter in its way reports several drops.
constexpr std::size_t kFilteredToSuspect = 3;

// Filters drop stray broadcasts and scans all day. Only the job's own packets count.
bool IsJobPacket(const RuleInput& input, const Drop& drop) {
  const auto ours = [&](std::optional<PartIndex> nic) { return nic && input.path.nics().contains(*nic); };
  const bool roce = drop.packet.destination_port == kRocePort;
  if (drop.sender || drop.receiver)
    return roce ? ours(drop.sender) || ours(drop.receiver) : ours(drop.sender) && ours(drop.receiver);
  return roce;
}

void JudgeFilters(const RuleInput& input, Judgements& out) {
  // ICMP's three "administratively prohibited" codes, and sFlow's acl.
  constexpr auto kFilterReasons = std::to_array<std::uint32_t>({9, 10, 13, 258});
  std::map<PartIndex, std::vector<const Drop*>> by_switch;
  for (const Drop& drop : input.evidence.drops) {
    out.checked[kFabricAcl].insert(drop.device);
    if (std::ranges::binary_search(kFilterReasons, drop.reason) && IsJobPacket(input, drop))
      by_switch[drop.device].push_back(&drop);
  }
  for (const auto& [device, drops] : by_switch) {
    if (PacketsIn(drops) < kFilteredToSuspect) continue;
    const Drop& first = *drops.front();
    const std::string text = fmt::format(
        "{} reported {} packets dropped by a filter, the first from {} to {} port {}{}",
        Spoken(input.graph, device), PacketsIn(drops), first.packet.source_ip, first.packet.destination_ip,
        first.packet.destination_port, first.time ? " at " + ClockTime(*first.time) : "");
    Suspect suspect{
        .cause = kFabricAcl,
        .part = device,
        .sign = Sign::kReported,
        .onset = first.time,
        .until = drops.back()->time,
        .effect = {.harm = Harm::kStopsOrSlows, .exposure = CertainIf(first.sender && first.receiver)},
        .facts = {{Layer::kPort, text, first.origin}},
        .via = first.sender};
    for (const Drop* const drop : drops) {
      const ProcessFailure* const error = input.errors.TransferTo(drop->packet.destination_ip);
      if (error == nullptr) continue;
      suspect.supports.Add(Support::kTiedToStop);
      suspect.Corroborate({Layer::kCollective,
                           fmt::format("a transfer from {} to {} ran out of retries",
                                       Spoken(input.graph, error->part), drop->packet.destination_ip),
                           error->origin});
      break;
    }
    out.suspects.push_back(std::move(suspect));
  }
}

void JudgeCabling(const RuleInput& input, Judgements& out) {
  const Graph& graph = input.graph;
  for (const PartIndex link : graph.OfKind(PartKind::kLink)) {
    const std::vector<Edge> found = graph.To(link, EdgeKind::kCabled);
    const bool as_planned = !graph.To(link, EdgeKind::kPlanned).empty();
    for (const Edge& end : found) {
      const std::vector<Edge> plans = graph.From(end.from, EdgeKind::kPlanned);
      if (plans.empty()) continue;
      out.checked[kFabricMiscabled].insert(link);
      if (as_planned) break;
      const Layer layer = LayerOfEnd(graph, end.from);
      out.suspects.push_back(
          {.cause = kFabricMiscabled,
           .part = link,
           .sign = Sign::kReported,
           .facts = {{layer, fmt::format("{} was found in {}", Spoken(graph, end.from), Spoken(graph, link)),
                      end.origin},
                     {layer, "the plan has " + Spoken(graph, plans.front().to), plans.front().origin}}});
      break;
    }
  }
}

Judgements JudgeFabricPolicy(const RuleInput& input) {
  Judgements out;
  JudgeFilters(input, out);
  JudgeCabling(input, out);
  return out;
}

}  // namespace

Rule FabricPolicyRule() { return {{FabricAclCause(), FabricMiscabledCause()}, JudgeFabricPolicy}; }

}  // namespace walkdown::inline diagnose
