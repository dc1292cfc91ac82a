#include "resolve/attempts/rank_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace walkdown::inline resolve {
namespace {

class RankMap {
 public:
  RankMap(const LogHosts& log_hosts, Job& job, Graph& graph, PartTable& parts)
      : log_hosts_(log_hosts), job_(job), graph_(graph), parts_(parts) {}

  // A rank is numbered within each communicator, and only the largest one spans the job.
  void ReadMemberships(std::span<const Source> sources) {
    int largest = 0;
    for (const Source& source : sources) {
      for (const auto& membership : source.said.memberships)
        largest = std::max(largest, source.of_another_job ? 0 : membership.detail.size);
    }
    job_.size = static_cast<std::size_t>(largest);
    for (const Source& source : sources) {
      for (const auto& [membership, subject, stamp, line] : source.said.memberships) {
        const std::optional<PartIndex> host = parts_.Get(source, subject);
        if (source.of_another_job || membership.size != largest || !host) continue;
        if (membership.task) hosts_by_task_.emplace(*membership.task, *host);
        const std::optional<PartIndex> rank =
            Bind(membership.rank, *host, source.said.ref(subject), source.At(line));
        const std::optional<PartIndex> gpu =
            membership.gpu ? parts_.Get(source, *membership.gpu, job_.start) : std::nullopt;
        if (!rank || !gpu) continue;
        const Interval lifetime{.from = job_.start.value_or(Interval{}.from)};
        graph_.Connect({.kind = EdgeKind::kRunsOn,
                        .from = *rank,
                        .to = *gpu,
                        .valid = lifetime,
                        .origin = source.At(line)});
        job_.gpus.insert(*gpu);
      }
    }
  }

  // Without NCCL's log, a communicator that holds every process still gives their ranks.
  void ReadCollectives(std::span<const Source> sources) {
    if (job_.size != 0) return;
    std::set<std::pair<std::optional<PartIndex>, std::optional<int>>> processes;
    for (const Source& source : sources) {
      for (const auto& record : source.said.collectives) {
        if (!record.detail.traced_step)
          processes.emplace(parts_.Get(source, record.subject), source.said.ref(record.subject).pid);
      }
    }
    std::set<std::optional<PartIndex>> hosts;
    for (const auto& [host, pid] : processes) hosts.insert(host);
    for (const Source& source : sources) {
      for (const auto& [collective, subject, stamp, line] : source.said.collectives) {
        const std::optional<PartIndex> host = parts_.Get(source, subject);
        if (host && std::cmp_equal(collective.members, processes.size()) &&
            std::cmp_equal(collective.hosts, hosts.size())) {
          Bind(collective.member, *host, source.said.ref(subject), source.At(line));
        }
      }
    }
  }

  // A launcher starts its processes in the order of their ranks, so their pids rise in that order.
  void ReadLayout(std::span<const Source> sources, const RankLayout& layout) {
    const std::map<PartIndex, std::set<int>> pids = PidsOfCollectives(sources, parts_);
    const auto per_host = static_cast<std::size_t>(layout.seats.back().local_rank) + 1;
    for (int number = 0; const auto& [host, local_rank, gpu] : layout.seats) {
      if (layout.tasks_are_ranks) hosts_by_task_.emplace(number, host);
      const PartIndex rank = Rank(number++, job_.origin);
      graph_.SetParent(rank, host);
      if (const auto own = pids.find(host);
          !graph_[rank].pid && own != pids.end() && own->second.size() == per_host)
        Bind(number - 1, host, {.pid = *std::next(own->second.begin(), local_rank)}, job_.origin);
      if (!gpu || !graph_.From(rank, EdgeKind::kRunsOn).empty() ||
          !graph_.To(*gpu, EdgeKind::kRunsOn).empty())
        continue;
      graph_.Connect({.kind = EdgeKind::kRunsOn,
                      .from = rank,
                      .to = *gpu,
                      .basis = Basis::kInferred,
                      .valid = {.from = job_.start.value_or(Interval{}.from)},
                      .origin = job_.origin});
    }
  }

  void ReadTaskHosts(const Source& source) {
    for (const auto& [failure, subject, stamp, line] : source.said.failures) {
      const std::optional<PartIndex> host = parts_.Reporter(source, subject);
      if (host && failure.task) hosts_by_task_.emplace(*failure.task, *host);
    }
  }

  void ReadFailures(const Source& source) {
    for (const auto& [failure, subject, stamp, line] : source.said.failures) {
      for (const int absent : failure.comm() == nullptr ? std::vector<int>() : failure.comm()->absent)
        Rank(absent, source.At(line));
      if (!failure.rank) continue;
      if (heard_.empty()) first_heard_ = source.At(0);
      heard_.insert(*failure.rank);
      const PartIndex rank = Rank(*failure.rank, source.At(line));
      std::optional<PartIndex> host = parts_.Reporter(source, subject);
      if (!host) host = HostOfTask(source, failure.task);
      if (host) graph_.SetParent(rank, *host);
      if (!graph_[rank].pid) graph_.Edit(rank).pid = failure.pid;
    }
  }

  void Identify(const Source& source) {
    std::set<RefIndex> of_errors;
    for (const auto& failure : source.said.failures) of_errors.insert(failure.subject);
    for (std::size_t i = 0; i < source.said.refs.size(); ++i) {
      const PartRef& ref = source.said.refs[i];
      const auto index = static_cast<RefIndex>(i);
      std::optional<PartIndex> part = parts_.Get(source, index);
      if (source.of_other_attempts.contains(index)) continue;
      if (ref.kind == RefKind::kProcess && part) {
        const std::optional<PartIndex> rank = RankOfProcess(*part, ref);
        (of_errors.contains(index) && !rank ? hosts_of_errors_ : job_.hosts).insert(*part);
        part = rank.value_or(*part);
      } else if (ref.kind == RefKind::kRank && ref.index) {
        part = Rank(*ref.index, source.At(source.said.ref_lines[i]));
      } else if (ref.kind == RefKind::kTask || ref.kind == RefKind::kJob) {
        part = HostOfTask(source, ref.index).value_or(job_.part);
      } else {
        continue;
      }
      if (part) parts_.Set(source, i, {{Time(), *part}});
    }
  }

  void AddHostsOfErrors() {
    if (!job_.hosts.empty()) job_.hosts.merge(hosts_of_errors_);
  }

  // Ranks are numbered without gaps, so one that is missing from a log of all the others exists, and was
  // silent.
  void AddSilentRanks() {
    for (int number = 0; 2 * heard_.size() > job_.size && std::cmp_less(number, job_.size); ++number)
      Rank(number, first_heard_);
  }

 private:
  std::optional<PartIndex> HostOfTask(const Source& source, std::optional<int> task) const {
    if (const auto host = hosts_by_task_.find(task.value_or(-1)); host != hosts_by_task_.end())
      return host->second;
    const auto host = log_hosts_.find(source.number);
    return host == log_hosts_.end() ? std::nullopt : std::optional(host->second);
  }

  PartIndex Rank(int number, Origin origin) {
    job_.size = std::max(job_.size, static_cast<std::size_t>(std::max(number, 0)) + 1);
    return graph_.Add({.kind = PartKind::kRank,
                       .name = fmt::format("{}/{}", graph_[job_.part].name, number),
                       .origin = origin,
                       .label = std::to_string(number),
                       .number = number});
  }

  // Empty when the rank is already another host's, as in a log that holds two attempts.
  std::optional<PartIndex> Bind(int number, PartIndex host, const PartRef& process, Origin origin) {
    const PartIndex rank = Rank(number, origin);
    graph_.SetParent(rank, host);
    if (graph_[rank].parent != host) return std::nullopt;
    if (!graph_[rank].pid || process.index) graph_.Edit(rank).pid = process.pid;
    ranks_by_process_[{host, process.pid}].emplace(process.index, rank);
    return rank;
  }

  // One process can drive several GPUs, each a rank of its own.
  std::optional<PartIndex> RankOfProcess(PartIndex host, const PartRef& process) const {
    const auto found = ranks_by_process_.find({host, process.pid});
    if (found == ranks_by_process_.end()) return std::nullopt;
    const auto& by_device = found->second;
    const auto rank = by_device.size() == 1 ? by_device.begin() : by_device.find(process.index);
    return rank == by_device.end() ? std::nullopt : std::optional(rank->second);
  }

  const LogHosts& log_hosts_;
  Job& job_;
  Graph& graph_;
  PartTable& parts_;
  std::map<int, PartIndex> hosts_by_task_;
  std::set<PartIndex> hosts_of_errors_;
  std::set<int> heard_;
  Origin first_heard_;
  std::map<std::pair<PartIndex, std::optional<int>>, std::map<std::optional<int>, PartIndex>>
      ranks_by_process_;
};

}  // namespace

void MapRanks(std::span<const Source> sources, const LogHosts& log_hosts, const RankLayout& layout, Job& job,
              Graph& graph, PartTable& parts) {
  RankMap ranks(log_hosts, job, graph, parts);
  ranks.ReadMemberships(sources);
  ranks.ReadCollectives(sources);
  if (FitsLayout(sources, layout, job, graph, parts)) ranks.ReadLayout(sources, layout);
  job.size_stated = job.size != 0;
  auto own = std::views::filter(sources, [](const Source& source) { return !source.of_another_job; });
  for (const Source& source : own) ranks.ReadTaskHosts(source);
  for (const Source& source : own) ranks.ReadFailures(source);
  for (const Source& source : own) ranks.Identify(source);
  ranks.AddHostsOfErrors();
  ranks.AddSilentRanks();
}

}  // namespace walkdown::inline resolve
