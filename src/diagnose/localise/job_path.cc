#include "diagnose/localise/job_path.h"

#include <algorithm>
#include <functional>

namespace walkdown::inline diagnose {

JobPath::JobPath(const Evidence& evidence, std::optional<Time> at) : evidence_(evidence), at_(at) {
  const Graph& graph = evidence.graph;
  const bool hosts_known = evidence.job && !evidence.job->hosts.empty();
  for (const PartIndex host : graph.OfKind(PartKind::kHost)) {
    if (hosts_known && !evidence.job->hosts.contains(host)) continue;
    std::vector<PartIndex> nics = graph.Children(host, PartKind::kNic);
    const auto chosen = [&](PartIndex nic) {
      return std::ranges::any_of(graph.To(nic, EdgeKind::kSendsVia),
                                 [](const Edge& edge) { return edge.basis == Basis::kObserved; });
    };
    // NCCL's log rules a NIC out only when every rank of the host was heard.
    const auto heard = [&](PartIndex gpu) {
      return !hosts_known || !evidence.job->gpus.contains(gpu) ||
             std::ranges::count(graph.To(gpu, EdgeKind::kRunsOn), Basis::kObserved, &Edge::basis) > 0;
    };
    if (std::ranges::any_of(nics, chosen) && std::ranges::all_of(graph.Children(host, PartKind::kGpu), heard))
      std::erase_if(nics, std::not_fn(chosen));
    nics_.insert(nics.begin(), nics.end());
    for (const Edge& declared : graph.From(host, EdgeKind::kUnder)) leaves_.insert(declared.to);
  }
  for (const PartIndex nic : nics_) {
    const std::optional<PartIndex> port = graph.FarEnd(nic, at_);
    if (const std::optional<PartIndex> leaf = port ? graph[*port].parent : std::nullopt)
      leaves_.insert(*leaf);
  }
  for (const Flow& flow : evidence.flows) {
    if (flow.sender && nics_.contains(*flow.sender)) sampled_ports_.insert(flow.egress);
  }
}

OnPath JobPath::HoldsSwitch(PartIndex device) const {
  if (leaves_.contains(device)) return OnPath::kYes;
  if (leaves_.empty()) return OnPath::kMaybe;
  const Graph& graph = evidence_.graph;
  const auto faces_host = [&](PartIndex port) {
    const std::optional<PartIndex> far = graph.FarEnd(port, at_);
    return far && graph[*far].kind == PartKind::kNic;
  };
  const auto [others_leaf, added] = faces_hosts_.try_emplace(device);
  if (added) others_leaf->second = std::ranges::any_of(graph.Children(device, PartKind::kPort), faces_host);
  return others_leaf->second ? OnPath::kNo : OnPath::kMaybe;
}

OnPath JobPath::HoldsPort(PartIndex port) const {
  const Graph& graph = evidence_.graph;
  const std::optional<PartIndex> far = graph.FarEnd(port, at_);
  if (far && graph[*far].kind == PartKind::kNic) return Holds(*far);
  if (sampled_ports_.contains(port)) return OnPath::kYes;
  const std::optional<PartIndex> device = graph[port].parent;
  return device ? std::min(HoldsSwitch(*device), OnPath::kMaybe) : OnPath::kMaybe;
}

bool JobPath::Concerns(PartIndex focus, PartIndex part) const {
  const Graph& graph = evidence_.graph;
  const PartIndex gpu = graph[part].kind == PartKind::kNvlink ? graph[part].parent.value_or(part) : part;
  if (graph[focus].kind == PartKind::kGpu && graph[gpu].kind == PartKind::kGpu) return gpu == focus;
  const std::optional<PartIndex> host = graph.HostOf(focus);
  const auto near = [&](PartIndex end) { return end == focus || (host && graph.HostOf(end) == host); };
  const std::vector<PartIndex> ends =
      graph[part].kind == PartKind::kSwitch ? graph.Children(part, PartKind::kPort) : graph.Ends(part);
  return std::ranges::any_of(
             ends, [&](PartIndex end) { return near(end) || near(graph.FarEnd(end, at_).value_or(end)); }) ||
         std::ranges::any_of(evidence_.series.Of(part, Signal::kReads),
                             [&](const Series& reads) { return host && reads.reporter == host; });
}

OnPath JobPath::Holds(PartIndex part) const {
  const Graph& graph = evidence_.graph;
  const Part& known = graph[part];
  if (!evidence_.job && evidence_.focus) return Concerns(*evidence_.focus, part) ? OnPath::kYes : OnPath::kNo;
  if (!evidence_.job || known.kind == PartKind::kJob || known.kind == PartKind::kRank) return OnPath::kYes;
  const Job& job = *evidence_.job;
  // A file from a host that nothing names was given as evidence about this job.
  const std::optional<PartIndex> host = graph.HostOf(part);
  if (job.hosts.empty() || (host && graph[*host].unnamed)) return OnPath::kMaybe;
  const auto when = [](bool holds) { return holds ? OnPath::kYes : OnPath::kNo; };
  switch (known.kind) {
    case PartKind::kGpu: return when(job.gpus.contains(part));
    case PartKind::kNvlink: return when(known.parent && job.gpus.contains(*known.parent));
    case PartKind::kNic: return when(nics_.contains(part));
    case PartKind::kPort: return HoldsPort(part);
    case PartKind::kSwitch: return HoldsSwitch(part);
    case PartKind::kLink: {
      const std::vector<PartIndex> ends = graph.Ends(part);
      const auto [least, most] = std::minmax({Holds(ends.front()), Holds(ends.back())});
      if (graph[ends.front()].kind == PartKind::kNic && graph[ends.back()].kind == PartKind::kPort)
        return Holds(ends.front());
      return least == OnPath::kNo ? least : most;
    }
    case PartKind::kMount:
      return when(std::ranges::any_of(evidence_.series.Of(part, Signal::kReads), [&](const Series& s) {
        return s.reporter && job.hosts.contains(*s.reporter);
      }));
    default: return host ? when(job.hosts.contains(*host)) : OnPath::kMaybe;
  }
}

}  // namespace walkdown::inline diagnose
