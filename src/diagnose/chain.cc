#include "diagnose/chain.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace walkdown {
namespace {

std::string InBrackets(std::vector<std::string> details) {
  std::erase(details, "");
  return details.empty() ? "" : fmt::format(" ({})", Join(details, ", "));
}

class Walker {
 public:
  Walker(const Scene& scene, std::optional<Time> at) : scene_(scene), graph_(scene.graph), at_(at) {}

  Chain Take() { return std::move(chain_); }

  void Add(PartIndex part, Basis basis = Basis::kObserved) {
    if (std::ranges::find(chain_.hops, graph_[part].Id(), &Hop::part) == chain_.hops.end())
      chain_.hops.push_back({graph_[part].Id(), basis});
  }

  void ToGpu(PartIndex gpu) {
    for (const Edge& edge : graph_.To(gpu, EdgeKind::kRunsOn)) {
      const Part& rank = graph_[edge.from];
      const Part& device = graph_[gpu];
      Add(edge.from);
      Tell(fmt::format("rank {}{} runs on {}{}", rank.label,
                       InBrackets({rank.pid ? fmt::format("pid {}", *rank.pid) : ""}), Spoken(graph_, gpu),
                       InBrackets({device.pci ? ToString(*device.pci) : "",
                                   device.name.starts_with("GPU-") ? device.name : ""})),
           edge.origin);
      break;
    }
    Add(gpu);
  }

  void ToNic(PartIndex nic) {
    std::vector<Edge> senders = graph_.To(nic, EdgeKind::kSendsVia);
    // What the job chose comes first, then a GPU with a rank, then the lowest index.
    std::ranges::stable_sort(senders, {}, [&](const Edge& edge) {
      return std::tuple(edge.basis, graph_.To(edge.from, EdgeKind::kRunsOn).empty(),
                        graph_[edge.from].number);
    });
    if (senders.empty()) {
      Add(nic);
      return;
    }
    const Edge& edge = senders.front();
    const Part& part = graph_[nic];
    ToGpu(edge.from);
    Add(nic, edge.basis);
    const auto address = std::ranges::find_if(part.ip_addresses,
                                              [](const std::string& ip) { return !ip.starts_with("fe80"); });
    Tell(fmt::format(
             "that GPU {} {}{}", edge.basis == Basis::kObserved ? "sends through" : "is nearest to",
             part.label,
             InBrackets({part.netdev == part.label ? "" : part.netdev, part.pci ? ToString(*part.pci) : "",
                         address == part.ip_addresses.end() ? "" : *address})),
         edge.origin);
    const auto flow = std::ranges::find_if(
        scene_.evidence.flows, [&](const Flow& f) { return f.sender == nic && f.packet.queue_pair; });
    if (flow != scene_.evidence.flows.end()) {
      Tell(fmt::format("it sends to queue pair {:#x} at {}, with DSCP {}",
                       flow->packet.queue_pair.value_or(0), flow->packet.destination_ip, flow->packet.dscp),
           flow->origin);
    }
  }

  // From a NIC across its cable.
  void ToLeafPort(PartIndex nic) {
    ToNic(nic);
    const std::optional<Edge> cable = graph_.CableAt(nic, at_);
    const std::optional<PartIndex> port = graph_.FarEnd(nic, at_);
    if (!cable || !port) return;
    Add(*port, cable->basis);
    Tell(fmt::format("{} is {} {}", Spoken(graph_, nic),
                     cable->basis == Basis::kObserved ? "cabled to" : "planned to be cabled to",
                     Spoken(graph_, *port)),
         cable->origin);
  }

  // A port between switches is on the way for certain only if sFlow saw the job leave through it.
  void ToFabric(PartIndex part, std::optional<PartIndex> via) {
    const std::vector<PartIndex> ends = graph_.Ends(part);
    const auto crosses = [&](const Flow& flow) {
      return flow.sender && (via ? flow.sender == via : scene_.path.nics().contains(*flow.sender)) &&
             std::ranges::count(ends, flow.egress) > 0;
    };
    const auto flow = std::ranges::find_if(scene_.evidence.flows, crosses);
    const bool observed = flow != scene_.evidence.flows.end();
    if (const std::optional<PartIndex> nic = observed ? flow->sender : via) ToLeafPort(*nic);
    if (observed) Add(flow->egress);
    Add(part, observed || chain_.hops.empty() ? Basis::kObserved : Basis::kInferred);
  }

 private:
  void Tell(std::string text, Origin origin) {
    chain_.facts.push_back({Layer::kIdentity, std::move(text), origin});
  }

  const Scene& scene_;
  const Graph& graph_;
  std::optional<Time> at_;
  Chain chain_;
};

}  // namespace

Chain WalkDown(const Scene& scene, const Suspect& suspect) {
  const Graph& graph = scene.graph;
  const PartIndex part = suspect.part;
  const PartIndex first_end = graph.Ends(part).front();
  Walker walker(scene, suspect.onset);
  Basis basis = Basis::kObserved;
  switch (graph[first_end].kind) {
    case PartKind::kRank:
      walker.Add(part);
      for (const Edge& edge : graph.From(part, EdgeKind::kRunsOn)) walker.ToGpu(edge.to);
      break;
    case PartKind::kGpu: walker.ToGpu(part); break;
    case PartKind::kNvlink: walker.ToGpu(graph[part].parent.value_or(part)); break;
    case PartKind::kNic:
      if (part == first_end) {
        walker.ToNic(part);
      } else {
        walker.ToLeafPort(first_end);
        basis = graph.CableAt(first_end, suspect.onset).value_or(Edge{}).basis;
      }
      break;
    case PartKind::kPort:
    case PartKind::kSwitch: walker.ToFabric(part, suspect.via); break;
    default:
      if (scene.evidence.job && scene.path.Holds(part) == OnPath::kYes) walker.Add(scene.evidence.job->part);
      if (const std::optional<PartIndex> host = graph.HostOf(part)) walker.Add(*host);
  }
  walker.Add(part, basis);
  return walker.Take();
}

}  // namespace walkdown
