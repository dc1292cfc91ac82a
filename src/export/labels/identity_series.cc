#include "export/labels/identity_series.h"

#include "model/observations/placement.h"

namespace walkdown::inline exporting {
namespace {

constexpr Family kRank{"walkdown_rank_info", "A rank's GPU, its NIC, and the switch port at the far end"};
constexpr Family kTenant{"walkdown_gpu_tenant_info",
                         "Each job on a GPU, which its own series name only when there is one"};
constexpr Family kNeighbour{"walkdown_link_neighbour_info", "The far end of an interface's cable, by LLDP"};

}  // namespace

std::vector<Measurement> IdentitySeries(const NodeFacts& node) {
  CollectorOutput out;
  for (const auto& [process, gpu, nics, basis] : PlaceRanks(node)) {
    const LabelSet rank = LabelSet(gpu == nullptr ? PartRef() : gpu->ref)
                              .With(process->context)
                              .With("pid", std::to_string(process->pid));
    if (nics.empty()) out.Add(kRank, rank, 1);
    for (const PartRef* const nic : nics)
      out.Add(kRank, rank.With("ibdev", nic->name).With("netdev", nic->netdev).With("basis", ToString(basis)),
              1);
  }
  for (const LocalGpu& gpu : node.gpus) {
    for (const JobContext& tenant : TenantsOf(node, gpu)) out.Add(kTenant, LabelSet(gpu.ref).With(tenant), 1);
  }
  for (const auto& [netdev, device, port] : node.cables) {
    const PartRef interface{.kind = RefKind::kNic, .netdev = netdev};
    const PartRef* const nic = node.Nic(interface);
    out.Add(kNeighbour,
            LabelSet(nic == nullptr ? interface : *nic).With("peer", device).With("peer_port", port), 1);
  }
  return std::move(out.measurements);
}

}  // namespace walkdown::inline exporting
