#include "resolve/attempts/job.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "resolve/attempts/attempts.h"
#include "resolve/attempts/failed_ranks.h"
#include "resolve/attempts/job_choice.h"
#include "resolve/attempts/log_hosts.h"
#include "resolve/attempts/tenancy.h"
#include "resolve/topology/device_names.h"

namespace walkdown::inline resolve {
namespace {

bool ShowsJob(const Source& source) {
  return !source.said.failures.empty() || std::ranges::any_of(source.said.refs, [](const PartRef& ref) {
    return (!HasDevice(ref.kind) && ref.name.empty()) || ref.kind == RefKind::kProcess;
  });
}

// Returns the GPU indices that the scheduler gave on each host.
std::map<PartIndex, std::vector<int>> ApplyRecord(const JobRecord& record, const PartTable& parts, Job& job) {
  std::map<PartIndex, std::vector<int>> allocated;
  for (const Allocation& allocation : record.said->detail.allocations) {
    if (const std::optional<PartIndex> host = parts.Get(*record.source, allocation.host)) {
      job.hosts.insert(*host);
      std::ranges::copy(allocation.gpus, std::back_inserter(allocated[*host]));
    }
  }
  for (Reported<FailureDetail> reason : record.said->detail.reasons) {
    reason.detail.is_state = true;
    record.source->said.failures.push_back(std::move(reason));
  }
  return allocated;
}

void NoteArrayTask(const JobRecord& record, std::vector<std::string>& notes) {
  const JobDetail& detail = record.said->detail;
  const std::string& own = record.source->said.ref(record.said->subject).name;
  if (detail.space.empty() && own.contains('_') && own != detail.id)
    notes.push_back(fmt::format("Job {} is the array task {}.", Excerpt(detail.id), Excerpt(own)));
}

// NCCL fuses NICs into devices of further numbers, and lists those only under its NET subsystem. A paste may
// give the list after the connections, and then each is told again with its NICs.
void NoteUnknownNics(std::span<const Source> sources, std::vector<std::string>& notes) {
  for (const Source& source : sources) {
    std::map<RefIndex, std::uint32_t> unknown;
    for (const auto& [channel, subject, stamp, line] : source.said.channels) {
      if (!channel.nics.empty()) unknown.erase(subject);
      if (channel.nics.empty() && channel.network == Network::kRdma && channel.gpu_direct.has_value())
        unknown.emplace(subject, line);
    }
    if (source.of_another_job || unknown.empty()) continue;
    notes.push_back(fmt::format(
        "NCCL's log does not name the NICs of the device that {}:{} sends through. Run the job with "
        "NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,NET, and give the log from its start.",
        source.said.report.path, unknown.begin()->second));
    return;
  }
}

bool ShowsOneHost(std::span<const Source> sources, const PartTable& parts, const LogHosts& log_hosts,
                  const Job& job) {
  std::set<PartIndex> hosts = job.hosts;
  for (const auto& [source, host] : log_hosts) hosts.insert(host);
  for (const Source& source : sources) {
    for (std::size_t i = 0; i < source.said.refs.size() && !source.of_another_job; ++i) {
      const std::optional<PartIndex> host = parts.Reporter(source, static_cast<RefIndex>(i));
      if (host && source.said.refs[i].kind == RefKind::kProcess) hosts.insert(*host);
    }
  }
  return hosts.size() < 2;
}

}  // namespace

Result<void> ResolveJob(std::span<Source> sources, const ResolveOptions& options, const DeviceNames& names,
                        const Clocks& clocks, PartTable& parts, Evidence& evidence) {
  Graph& graph = evidence.graph;
  JobCandidates jobs = FindJobs(sources, graph);
  TRY_ASSIGN(const std::string id, ChooseJob(jobs, options, evidence));
  if (id.empty() && std::ranges::none_of(sources, ShowsJob)) return {};
  for (Source& source : sources) {
    const std::string own = JobOfLog(source.said);
    source.of_another_job = !own.empty() && own != FileName(id) && own != id;
  }

  Job& job = evidence.job.emplace();
  job.part = graph.Add({.kind = PartKind::kJob, .name = id.empty() ? "unknown" : id});
  TRY_ASSIGN(const std::optional<JobRecord> record,
             ChooseAttempt(sources, jobs[id], options.attempt, clocks, job));
  std::map<PartIndex, std::vector<int>> allocated;
  if (record) allocated = ApplyRecord(*record, parts, job);
  if (allocated.empty()) allocated = ApplyLabels(sources, id, evidence);
  if (record) NoteArrayTask(*record, evidence.notes);
  NoteUnknownNics(sources, evidence.notes);

  const LogHosts log_hosts = FindLogHosts(sources, names, options, job, graph);
  TakeRanksFromFolders(sources);
  const RankLayout layout =
      LayOutRanks(evidence, allocated, record ? record->said->detail.tasks : std::nullopt);
  FindRanksOfFailures(sources, ShowsOneHost(sources, parts, log_hosts, job), layout.tasks_are_ranks);
  MapRanks(sources, log_hosts, layout, job, graph, parts);

  if (job.size != 0 && job.gpus.size() == job.size) return {};
  for (const PartIndex host : job.hosts) {
    const std::vector<int>& indices = allocated[host];
    for (const PartIndex gpu : graph.Children(host, PartKind::kGpu)) {
      const std::optional<int> index = graph[gpu].number;
      if (indices.empty() || !index || std::ranges::find(indices, *index) != indices.end())
        job.gpus.insert(gpu);
    }
  }
  return {};
}

}  // namespace walkdown::inline resolve
