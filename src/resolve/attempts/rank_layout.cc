#include "resolve/attempts/rank_layout.h"

#include <algorithm>
#include <set>
#include <string>

#include "base/text.h"
#include "resolve/attempts/tenancy.h"

/// @formats A job's log
/// - Without `NCCL_DEBUG=INFO`, ranks are laid out in blocks, one for each GPU: over Slurm's hosts in the
///   order of their names, or over pods in the order of their numbers. This is used only when Slurm's task
///   count, the job's size, the highest rank or the count of processes confirms the total, and no line puts a
///   rank elsewhere. The chain marks those links `inferred`.

namespace walkdown::inline resolve {
namespace {

// node9 comes before node10, and a job's master before its workers.
std::pair<std::string, int> InOrderOfNumber(const std::string& name) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  return {name.substr(0, digits), ParseInt(name.substr(digits)).value_or(-1)};
}

// By their names under Slurm, and by their pods' under Kubernetes. Empty when those are not known.
std::vector<PartIndex> HostsInRankOrder(const Evidence& evidence, const Job& job) {
  std::map<PartIndex, std::set<std::string>> pods;
  for (const Tenancy& tenancy : evidence.tenancies) {
    if (!tenancy.pod.empty() && IsOfJob(tenancy, evidence.graph[job.part].name))
      pods[evidence.graph.HostOf(tenancy.part).value_or(tenancy.part)].insert(tenancy.pod);
  }
  const bool by_pod = (!pods.empty() || job.scheduler == "Kubernetes") && job.hosts.size() > 1;
  std::map<std::pair<std::string, int>, PartIndex> ordered;
  for (const PartIndex host : job.hosts) {
    if (by_pod && pods[host].size() != 1) return {};
    const auto place = InOrderOfNumber(by_pod ? *pods[host].begin() : evidence.graph[host].name);
    if ((by_pod && place.second < 0) || !ordered.emplace(place, host).second) return {};
  }
  std::vector<PartIndex> hosts;
  for (const auto& [place, host] : ordered) hosts.push_back(host);
  return hosts;
}

}  // namespace

RankLayout LayOutRanks(const Evidence& evidence, const std::map<PartIndex, std::vector<int>>& allocated,
                       std::optional<int> tasks) {
  const Graph& graph = evidence.graph;
  const std::vector<PartIndex> hosts = HostsInRankOrder(evidence, evidence.job.value());
  std::vector<std::map<int, std::optional<PartIndex>>> gpus;  // Of each host, by index.
  std::size_t most = 0;
  for (const PartIndex host : hosts) {
    auto& own = gpus.emplace_back();
    const auto given = allocated.find(host);
    for (const int index : given == allocated.end() ? std::vector<int>() : given->second) own[index];
    const bool all = own.empty();
    for (const PartIndex gpu : graph.Children(host, PartKind::kGpu)) {
      if (const std::optional<int> index = graph[gpu].number; index && (all || own.contains(*index)))
        own[*index] = gpu;
    }
    most = std::max(most, own.size());
  }
  RankLayout layout;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    // A host that shows no GPU is taken to be like the others. Hosts that differ have no usual order.
    if (!gpus[i].empty() && gpus[i].size() != most) return {};
    auto gpu = gpus[i].begin();
    for (int local_rank = 0; std::cmp_less(local_rank, most); ++local_rank)
      layout.seats.push_back({hosts[i], local_rank, gpus[i].empty() ? std::nullopt : gpu++->second});
  }
  layout.tasks_are_ranks = tasks && std::cmp_equal(*tasks, layout.seats.size());
  return layout;
}

std::map<PartIndex, std::set<int>> PidsOfCollectives(std::span<const Source> sources,
                                                     const PartTable& parts) {
  std::map<PartIndex, std::set<int>> pids;
  for (const Source& source : sources) {
    for (const auto& record : source.said.collectives) {
      const std::optional<int> pid = source.said.ref(record.subject).pid;
      const std::optional<PartIndex> host =
          pid && !source.of_another_job ? parts.Get(source, record.subject) : std::nullopt;
      if (host) pids[*host].insert(*pid);
    }
  }
  return pids;
}

bool FitsLayout(std::span<const Source> sources, const RankLayout& layout, const Job& job, const Graph& graph,
                const PartTable& parts) {
  const std::vector<RankSeat>& seats = layout.seats;
  if (seats.empty() || (job.size != 0 && job.size != seats.size())) return false;
  bool counted = layout.tasks_are_ranks || job.size != 0;
  bool contradicted = false;
  const auto see = [&](std::optional<int> rank, std::optional<PartIndex> host,
                       std::optional<int> local_rank) {
    if (!rank || *rank < 0) return;
    const auto number = static_cast<std::size_t>(*rank);
    counted = counted || number + 1 == seats.size();
    contradicted = contradicted || number >= seats.size() ||
                   host.value_or(seats[number].host) != seats[number].host ||
                   local_rank.value_or(seats[number].local_rank) != seats[number].local_rank;
  };
  for (const PartIndex rank : graph.OfKind(PartKind::kRank)) {
    see(graph[rank].number, graph[rank].parent, {});
    for (const Edge& edge : contradicted ? std::vector<Edge>() : graph.From(rank, EdgeKind::kRunsOn))
      contradicted = seats[static_cast<std::size_t>(graph[rank].number.value_or(0))].gpu != edge.to;
  }
  for (const Source& source : sources) {
    if (source.of_another_job) continue;
    for (const auto& [failure, subject, stamp, line] : source.said.failures)
      see(failure.rank, parts.Reporter(source, subject), failure.local_rank);
    // The trainer prints its steps from the last rank, or from all.
    for (const auto& step : source.said.steps) {
      const PartRef& writer = source.said.ref(step.subject);
      if (writer.kind == RefKind::kRank || writer.kind == RefKind::kTask) see(writer.index, {}, {});
    }
  }
  std::size_t processes = 0;
  for (const auto& [host, pids] : PidsOfCollectives(sources, parts)) processes += pids.size();
  return (counted || processes == seats.size()) && !contradicted;
}

}  // namespace walkdown::inline resolve
