#include "diagnose/verdict/chain.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/localise/roce_flows.h"
#include "model/catalogue/traffic_class.h"

namespace walkdown::inline diagnose {
namespace {

std::string InBrackets(std::vector<std::string> details) {
  std::erase(details, "");
  return details.empty() ? "" : fmt::format(" ({})", Join(details, ", "));
}

class Walker {
 public:
  Walker(const Evidence& evidence, const JobPath& path, std::optional<Time> at, bool with_ranks)
      : evidence_(evidence), path_(path), graph_(evidence.graph), at_(at), with_ranks_(with_ranks) {}

  Chain Take() { return std::move(chain_); }

  void Add(PartIndex part, Basis basis = Basis::kObserved) {
    if (std::ranges::find(chain_.hops, graph_[part].Id(), &Hop::part) == chain_.hops.end())
      chain_.hops.push_back({graph_[part].Id(), basis});
  }

  void ToGpu(PartIndex gpu) {
    for (const Edge& edge : with_ranks_ ? graph_.To(gpu, EdgeKind::kRunsOn) : std::vector<Edge>()) {
      const Part& rank = graph_[edge.from];
      const Part& device = graph_[gpu];
      Add(edge.from);
      Add(gpu, edge.basis);
      Tell(fmt::format("rank {}{} runs{} on {}{}", rank.label,
                       InBrackets({rank.pid ? fmt::format("pid {}", *rank.pid) : ""}),
                       edge.basis == Basis::kObserved ? "" : ", by the job's layout,", Spoken(graph_, gpu),
                       InBrackets({device.pci ? ToString(*device.pci) : "",
                                   device.name.starts_with("GPU-") ? device.name : ""})),
           edge.origin);
      break;
    }
    Add(gpu);
  }

  void ToNic(PartIndex nic, std::optional<PartIndex> gpu = {}) {
    std::vector<Edge> senders = graph_.To(nic, EdgeKind::kSendsVia);
    std::erase_if(senders, [&](const Edge& edge) { return gpu && edge.from != *gpu; });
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
    const auto flow = std::ranges::find_if(evidence_.flows,
                                           [&](const Flow& f) { return f.sender == nic && IsRoceData(f); });
    if (flow != evidence_.flows.end()) {
      Tell(fmt::format("it sends to queue pair {:#x} at {}, with DSCP {}",
                       flow->packet.queue_pair.value_or(0), flow->packet.destination_ip, flow->packet.dscp),
           flow->origin);
      ToQueue(nic, flow->packet.dscp);
    }
  }

  // The queues of the NICs that the walk went through. They are no parts, and come after all that are.
  void AddQueues() { std::ranges::move(std::exchange(queues_, {}), std::back_inserter(chain_.hops)); }

  // From a NIC across its cable.
  void ToLeafPort(PartIndex nic, std::optional<PartIndex> gpu = {}) {
    ToNic(nic, gpu);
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
      return flow.sender && (via ? flow.sender == via : path_.nics().contains(*flow.sender)) &&
             std::ranges::count(ends, flow.egress) > 0;
    };
    const auto flow = std::ranges::find_if(evidence_.flows, crosses);
    const bool observed = flow != evidence_.flows.end();
    if (const std::optional<PartIndex> nic = observed ? flow->sender : via) ToLeafPort(*nic);
    if (observed) Add(flow->egress);
    Add(part, observed || chain_.hops.empty() ? Basis::kObserved : Basis::kInferred);
  }

  // From a GPU through each of its NICs. Several are the candidates, unless the job said that it uses them
  // all.
  void ToLeaves(PartIndex gpu) {
    const std::vector<Edge> nics = graph_.From(gpu, EdgeKind::kSendsVia);
    if (nics.empty()) ToGpu(gpu);
    for (const Edge& sends : nics) ToCable(sends.to, gpu);
  }

  void ToCable(PartIndex nic, std::optional<PartIndex> gpu = {}) {
    ToLeafPort(nic, gpu);
    if (const std::optional<Edge> cable = graph_.CableAt(nic, at_)) Add(cable->to, cable->basis);
  }

 private:
  void ToQueue(PartIndex nic, int dscp) {
    const std::optional<TrafficClass> sent = TrafficClassOf(graph_[nic], dscp);
    if (!sent) return;
    std::string text = fmt::format("{} gives DSCP {} priority {}", graph_[nic].label, dscp, sent->priority);
    if (sent->queue) text += fmt::format(" and queue {}", *sent->queue);
    if (sent->lossless) text += sent->lossless->contains(sent->priority) ? ", with PFC" : ", without PFC";
    Tell(std::move(text), sent->origin);
    const std::string id = fmt::format("queue/{}/{}", graph_[nic].name, sent->queue.value_or(sent->priority));
    if (std::ranges::count(queues_, id, &Hop::part) == 0)
      queues_.push_back({id, sent->queue ? Basis::kObserved : Basis::kInferred});
  }

  void Tell(std::string text, Origin origin) {
    if (std::ranges::count(chain_.facts, text, &Fact::text) == 0)
      chain_.facts.push_back({Layer::kIdentity, std::move(text), origin});
  }

  const Evidence& evidence_;
  const JobPath& path_;
  const Graph& graph_;
  std::optional<Time> at_;
  bool with_ranks_;
  Chain chain_;
  std::vector<Hop> queues_;
};

}  // namespace

Chain WalkDown(const RuleInput& input, const Suspect& suspect) {
  const Graph& graph = input.graph;
  const PartIndex part = suspect.part;
  const PartIndex first_end = graph.Ends(part).front();
  Walker walker(input.evidence, input.path, suspect.onset, true);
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
      if (input.evidence.job && input.path.Holds(part) == OnPath::kYes) walker.Add(input.evidence.job->part);
      if (const std::optional<PartIndex> host = graph.HostOf(part)) walker.Add(*host);
  }
  walker.Add(part, basis);
  return walker.Take();
}

Chain WholeChain(const Evidence& evidence, PartIndex part, std::optional<Time> at, bool with_ranks) {
  const Graph& graph = evidence.graph;
  const JobPath path(evidence, at);
  Walker walker(evidence, path, at, with_ranks);
  const PartIndex end = graph.Ends(part).front();
  const std::optional<Edge> cable = graph.CableAt(end, at);
  const PartIndex far = graph.FarEnd(end, at).value_or(end);
  const PartKind kind = graph[part].kind;
  if (kind == PartKind::kRank) {
    walker.Add(part);
    for (const Edge& edge : with_ranks ? graph.From(part, EdgeKind::kRunsOn) : std::vector<Edge>())
      walker.ToLeaves(edge.to);
  } else if (kind == PartKind::kGpu) {
    walker.ToLeaves(part);
  } else if (kind == PartKind::kNvlink) {
    walker.ToGpu(graph[part].parent.value_or(part));
  } else if (kind == PartKind::kLink && (!cable || cable->to != part)) {
    // It was not plugged in then, so nothing leads to it.
  } else if (graph[end].kind == PartKind::kNic || graph[far].kind == PartKind::kNic) {
    walker.ToCable(graph[end].kind == PartKind::kNic ? end : far);
  } else if (graph[end].kind == PartKind::kPort) {
    walker.ToFabric(end, {});
    if (cable) walker.Add(far, cable->basis);
    if (cable) walker.Add(cable->to, cable->basis);
  } else if (const std::optional<PartIndex> parent = graph[part].parent) {
    walker.Add(*parent);
  }
  walker.Add(part);
  // The scheduler's tree may hold a cycle.
  constexpr int kDeepestTree = 8;
  PartIndex below = part;
  for (int level = 0; level < kDeepestTree && !graph.From(below, EdgeKind::kUnder).empty(); ++level) {
    below = graph.From(below, EdgeKind::kUnder).front().to;
    walker.Add(below, Basis::kDeclared);
  }
  walker.AddQueues();
  return walker.Take();
}

}  // namespace walkdown::inline diagnose
