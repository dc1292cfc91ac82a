#include "export/labels/inventory.h"

#include <map>

#include "base/text.h"
#include "formats/parser.h"
#include "model/observations/placement.h"

namespace walkdown::inline exporting {
namespace {

SourceReport ReportOf(std::string path) {
  return {.path = std::move(path), .formats = {"agent"}, .status = SourceStatus::kRead};
}

Observations RanksOfJob(const std::string& job, const std::vector<PlacedRank>& ranks) {
  Observations said{.report = ReportOf("ranks"), .job_id = job, .bystander = true};
  Sink sink(said);
  for (const auto& [process, gpu, nics, basis] : ranks) {
    const RefIndex subject = sink.Ref({.kind = RefKind::kProcess, .pid = process->pid}, 0);
    Membership membership{.rank = ParseInt(process->context.rank).value_or(-1), .size = process->ranks};
    if (membership.rank < 0 || membership.rank >= membership.size) continue;
    if (gpu != nullptr) membership.gpu = sink.Ref(gpu->ref, 0);
    said.memberships.push_back({membership, subject});
    said.ci_run = process->context.ci_job_id;
    if (basis != Basis::kObserved) continue;
    Channel channel;
    for (const PartRef* const nic : nics) channel.nics.push_back(sink.Ref(*nic, 0));
    said.channels.push_back({std::move(channel), subject});
  }
  return said;
}

}  // namespace

Observations InventoryOf(const std::string& hostname, const NodeFacts& node) {
  Observations said{.report = ReportOf("inventory")};
  Sink sink(said);
  sink.Ref({}, 0);
  for (const std::string& address : node.addresses) said.aliases.push_back({address, hostname, true});
  for (const PartRef& nic : node.nics) sink.Ref(nic, 0);
  for (const LocalGpu& gpu : node.gpus) {
    const RefIndex subject = sink.Ref(gpu.ref, 0);
    for (const PartRef* const nic : JobNics(node)) {
      // A host's only NIC needs no place on PCIe.
      if (const std::optional<int> distance = JobNics(node).size() == 1 ? 0 : Distance(node, gpu.ref, *nic))
        said.affinities.push_back({{sink.Ref(*nic, 0), *distance}, subject});
    }
  }
  for (const auto& [part, trait, value, name] : node.attributes) {
    if (!value.empty()) said.attributes.push_back({{trait, value, name}, sink.Ref(part, 0)});
  }
  for (const auto& [netdev, device, port] : node.cables) {
    said.cables.push_back({{sink.Ref({.kind = RefKind::kInterface, .device = device, .netdev = port}, 0)},
                           sink.Ref({.kind = RefKind::kInterface, .netdev = netdev}, 0)});
  }
  return said;
}

std::vector<Observations> RanksOf(const NodeFacts& node) {
  std::map<std::string, std::vector<PlacedRank>> jobs;
  for (PlacedRank& rank : PlaceRanks(node)) jobs[rank.process->context.Job()].push_back(std::move(rank));
  std::vector<Observations> sources;
  for (const auto& [job, ranks] : jobs) {
    if (Observations said = RanksOfJob(job, ranks); !said.memberships.empty())
      sources.push_back(std::move(said));
  }
  return sources;
}

}  // namespace walkdown::inline exporting
