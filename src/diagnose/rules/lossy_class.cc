// config.network, as a warning: a NIC that has a lossless priority sends RoCE in another. That works until a
// queue fills. A NIC with no PFC at all belongs to a fabric that was built lossy.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/localise/roce_flows.h"
#include "diagnose/rules/registry.h"
#include "model/catalogue/traffic_class.h"

/// @rules `config.network`, as a warning
/// - A NIC gets a warning when it sends RoCE in a priority without PFC, and has PFC on another. Congestion
///   notifications are left out, and so is a NIC with no PFC.

namespace walkdown::inline diagnose {
namespace {

// By NIC, for those that send no flow in a lossless priority.
std::map<PartIndex, Fact> FindLossySenders(const RuleInput& input) {
  std::map<PartIndex, Fact> lossy;
  for (const Flow& flow : input.evidence.flows) {
    if (!flow.sender || !IsRoceData(flow) || lossy.contains(*flow.sender)) continue;
    const std::optional<TrafficClass> sent = TrafficClassOf(input.graph[*flow.sender], flow.packet.dscp);
    if (!sent || !sent->lossless || sent->lossless->empty() || sent->lossless->contains(sent->priority))
      continue;
    const std::string text =
        fmt::format("{} sends RoCE with DSCP {}, which is priority {}; only priority {} has PFC",
                    Spoken(input.graph, *flow.sender), flow.packet.dscp, sent->priority,
                    fmt::join(*sent->lossless, ", "));
    lossy.emplace(*flow.sender, Fact{Layer::kNic, text, sent->origin});
  }
  for (const Flow& flow : input.evidence.flows) {
    if (!flow.sender || !IsRoceData(flow) || !lossy.contains(*flow.sender)) continue;
    const std::optional<TrafficClass> sent = TrafficClassOf(input.graph[*flow.sender], flow.packet.dscp);
    if (sent && sent->lossless && sent->lossless->contains(sent->priority)) lossy.erase(*flow.sender);
  }
  return lossy;
}

Judgements JudgeLossyClass(const RuleInput& input) {
  std::map<PartIndex, Fact> by_host;
  for (const auto& [nic, fact] : FindLossySenders(input)) {
    if (input.path.Holds(nic) != OnPath::kNo)
      by_host.try_emplace(input.graph.HostOf(nic).value_or(nic), fact);
  }
  Judgements out;
  for (const auto& [host, fact] : by_host) {
    // On several hosts it is the job's setting.
    const std::optional<Job>& job = input.evidence.job;
    const PartIndex part = by_host.size() > 1 && job ? job->part : host;
    out.suspects.push_back({.cause = "config.network"_cause,
                            .part = part,
                            .effect = {.nature = Nature::kLatent},
                            .facts = {fact},
                            .predicate = "sends RoCE in a priority that has no PFC",
                            .action =
                                "Set NCCL_IB_TC to four times a DSCP of the lossless priority, or correct "
                                "the NIC's DSCP map. Drain no host."});
    if (part != host) break;
  }
  return out;
}

}  // namespace

Rule LossyClassRule() { return {{}, JudgeLossyClass}; }

}  // namespace walkdown::inline diagnose
