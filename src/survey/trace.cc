// A part's chain and who crosses it, and a flow's path.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/localise/routes.h"
#include "diagnose/verdict/chain.h"
#include "survey/topology.h"

namespace walkdown::inline survey {
namespace {

// Each part with the best basis on which it was reached.
using Reached = std::map<PartIndex, Basis>;

void MarkReached(Reached& reached, PartIndex part, Basis basis) {
  Basis& known = reached.try_emplace(part, basis).first->second;
  known = std::min(known, basis);
}

void AddNicsUnder(const Graph& graph, PartIndex device, Basis least, std::optional<Time> at, Reached& nics) {
  for (const PartIndex port : graph.Children(device, PartKind::kPort)) {
    const std::optional<PartIndex> far = graph.FarEnd(port, at);
    if (far && graph[*far].kind == PartKind::kNic)
      MarkReached(nics, *far, std::max(least, graph.CableAt(port, at).value_or(Edge{}).basis));
  }
}

// Samples say who crossed a port between switches. Without any, everyone under its leaf may have.
Reached NicsThrough(const Evidence& evidence, PartIndex part, std::optional<Time> at) {
  const Graph& graph = evidence.graph;
  const bool is_switch = graph[part].kind == PartKind::kSwitch;
  std::vector<PartIndex> ends =
      is_switch ? graph.Children(part, PartKind::kPort) : std::vector{graph.Ends(part).front()};
  const std::optional<Edge> cable = is_switch ? std::nullopt : graph.CableAt(ends.front(), at);
  if (graph[part].kind == PartKind::kLink && (!cable || cable->to != part)) return {};
  if (cable) ends = graph.Ends(cable->to);
  if (!is_switch && graph[ends.front()].kind == PartKind::kNic)
    return {{ends.front(), ends.front() == part || !cable ? Basis::kObserved : cable->basis}};
  Reached nics;
  if (is_switch) AddNicsUnder(graph, part, Basis::kObserved, at, nics);
  for (const Flow& flow : evidence.flows) {
    if (!SeenAround(flow, at) || std::ranges::count(ends, flow.egress) == 0) continue;
    for (const std::optional<PartIndex> nic : {flow.sender, flow.receiver}) {
      if (nic) MarkReached(nics, *nic, Basis::kObserved);
    }
  }
  if (!nics.empty()) return nics;
  const Routes routes(graph, at);
  for (const PartIndex end : ends) {
    if (const std::optional<PartIndex> device = routes.SwitchBehind(end))
      AddNicsUnder(graph, *device, Basis::kInferred, at, nics);
  }
  return nics;
}

// The GPUs whose work goes through the part, or their host where no GPU is known to.
Reached UsersOf(const Evidence& evidence, PartIndex part, std::optional<Time> at) {
  const Graph& graph = evidence.graph;
  const PartKind kind = graph[part].kind;
  Reached users;
  if (kind == PartKind::kNic || kind == PartKind::kPort || kind == PartKind::kLink ||
      kind == PartKind::kSwitch) {
    for (const auto& [nic, basis] : NicsThrough(evidence, part, at)) {
      const std::vector<Edge> senders = graph.To(nic, EdgeKind::kSendsVia);
      for (const Edge& sends : senders) MarkReached(users, sends.from, std::max(basis, sends.basis));
      if (senders.empty()) MarkReached(users, graph.HostOf(nic).value_or(nic), Basis::kInferred);
    }
    for (const Edge& under : graph.To(part, EdgeKind::kUnder)) MarkReached(users, under.from, under.basis);
  } else if (kind == PartKind::kGpu || kind == PartKind::kNvlink) {
    MarkReached(users, kind == PartKind::kGpu ? part : graph[part].parent.value_or(part), Basis::kObserved);
  } else if (evidence.job && part == evidence.job->part) {
    for (const PartIndex gpu : evidence.job->gpus) MarkReached(users, gpu, Basis::kObserved);
  } else if (kind == PartKind::kRank) {
    for (const Edge& runs_on : graph.From(part, EdgeKind::kRunsOn))
      MarkReached(users, runs_on.to, runs_on.basis);
  } else if (const std::optional<PartIndex> host = graph.HostOf(part)) {
    MarkReached(users, *host, Basis::kObserved);
  }
  for (const auto& [user, basis] : Reached(users)) {
    for (const PartIndex gpu : graph.Children(user, PartKind::kGpu)) MarkReached(users, gpu, basis);
  }
  return users;
}

std::vector<PartIndex> NicsOf(const Graph& graph, PartIndex part) {
  if (graph[part].kind == PartKind::kNic) return {part};
  std::vector<PartIndex> nics = graph.Children(part, PartKind::kNic);
  for (const Edge& runs_on : graph.From(part, EdgeKind::kRunsOn)) part = runs_on.to;
  for (const Edge& sends : graph.From(part, EdgeKind::kSendsVia)) nics.push_back(sends.to);
  return nics;
}

using Sampled = std::map<PartIndex, Origin>;

// Tier by tier. Where no sample shows the way, every equal-cost port stays a candidate.
void FollowCables(const Evidence& evidence, Routes& routes, std::set<PartIndex> tier,
                  const std::vector<PartIndex>& receivers, Sampled& sampled, FlowPath& path) {
  constexpr std::size_t kLongestPath = 16;
  while (!tier.empty() && path.steps.size() < kLongestPath) {
    std::set<PartIndex> ports;
    for (const PartIndex device : tier) {
      for (const PartIndex nic : receivers)
        std::ranges::copy(routes.NextHops(device, nic), std::inserter(ports, ports.end()));
    }
    if (ports.empty()) return;
    PathStep step{.basis = Basis::kInferred};
    if (const auto seen =
            std::ranges::find_if(sampled, [&](const auto& port) { return ports.contains(port.first); });
        seen != sampled.end()) {
      step = {.basis = Basis::kObserved, .source = Cite(evidence, seen->second)};
      std::erase_if(ports, [&](PartIndex port) { return !sampled.contains(port); });
    }
    tier.clear();
    for (const PartIndex port : ports) {
      step.ports.push_back(evidence.graph[port].Id());
      sampled.erase(port);
      if (const std::optional<PartIndex> next = routes.SwitchBehind(port)) tier.insert(*next);
    }
    path.steps.push_back(std::move(step));
  }
}

}  // namespace

PartTrace TracePart(const Evidence& evidence, PartIndex part, std::optional<Time> at) {
  const Graph& graph = evidence.graph;
  const std::optional<Job>& job = evidence.job;
  const bool running = job && (!at || job->Lifetime().Contains(*at));
  Chain chain = WholeChain(evidence, part, at, running);
  PartTrace trace{.part = graph[part].Id(), .at = at, .chain = std::move(chain.hops)};
  for (const Fact& fact : chain.facts)
    trace.evidence.push_back({fact.layer, fact.text, Cite(evidence, fact.origin)});

  Reached ranks;
  std::map<std::string, Basis> jobs;
  const auto add_job = [&](const std::string& id, Basis basis) {
    Basis& known = jobs.try_emplace(id, basis).first->second;
    known = std::min(known, basis);
  };
  const std::optional<Time> when = at || !evidence.window ? at : evidence.window->to;
  for (const auto& [user, basis] : UsersOf(evidence, part, at)) {
    for (const Edge& runs_on : running ? graph.To(user, EdgeKind::kRunsOn) : std::vector<Edge>())
      MarkReached(ranks, runs_on.from, basis);
    if (running && (job->gpus.contains(user) || job->hosts.contains(user)))
      add_job(graph[job->part].Id(), basis);
    for (const Tenancy& tenancy : evidence.tenancies) {
      const bool holds = tenancy.part == user || tenancy.part == graph[user].parent;
      if (holds && (!when || tenancy.held.Widened(1min).Contains(*when)))
        add_job("job/" + tenancy.job, basis);
    }
  }
  std::vector<std::pair<PartIndex, Basis>> ordered(ranks.begin(), ranks.end());
  std::ranges::sort(ordered, {}, [&](const auto& rank) { return graph[rank.first].number; });
  for (const auto& [rank, basis] : ordered) trace.ranks.push_back({graph[rank].Id(), basis});
  for (const auto& [id, basis] : jobs) trace.jobs.push_back({id, basis});
  return trace;
}

Result<FlowPath> TraceFlow(const Evidence& evidence, PartIndex from, PartIndex to, std::optional<Time> at) {
  const Graph& graph = evidence.graph;
  const std::vector<PartIndex> senders = NicsOf(graph, from);
  const std::vector<PartIndex> receivers = NicsOf(graph, to);
  for (const auto& [part, nics] : {std::pair(from, &senders), std::pair(to, &receivers)}) {
    if (nics->size() == 1) continue;
    std::vector<std::string> ids;
    for (const PartIndex nic : *nics) ids.push_back(graph[nic].Id());
    return Failure(ErrorKind::kUsage,
                   ids.empty() ? fmt::format("no source says which NIC {} uses", graph[part].Id())
                               : fmt::format("{} has several NICs; name one of {}", graph[part].Id(),
                                             fmt::join(ids, ", ")),
                   "--flow");
  }
  Sampled sampled;
  for (const Flow& flow : evidence.flows) {
    if (flow.sender == senders.front() && flow.receiver == receivers.front() && SeenAround(flow, at))
      sampled.emplace(flow.egress, flow.origin);
  }
  FlowPath path{.from = graph[senders.front()].Id(), .to = graph[receivers.front()].Id()};
  Routes routes(graph, at);
  if (const std::optional<PartIndex> leaf = routes.SwitchBehind(senders.front()))
    FollowCables(evidence, routes, {*leaf}, receivers, sampled, path);
  // Samples on ports that the known cables do not lead to have no place in the order.
  for (const auto& [port, origin] : sampled)
    path.steps.push_back({{graph[port].Id()}, Basis::kObserved, Cite(evidence, origin)});
  return path;
}

}  // namespace walkdown::inline survey
