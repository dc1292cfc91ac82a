#include "resolve/attempts/job_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "resolve/attempts/tenancy.h"

namespace walkdown::inline resolve {
namespace {

std::string Listed(const std::set<std::string>& ids) {
  return Excerpt(Join({ids.begin(), ids.end()}, ", "), 200);
}

std::string Chosen(const std::string& id, const std::set<std::string>& among,
                   std::vector<std::string>& notes) {
  if (among.size() > 1)
    notes.push_back(
        fmt::format("The sources name jobs {}. This is about {}; give --job for another, or run `walkdown "
                    "history` for all.",
                    Listed(among), id));
  return id;
}

// The last job to start on the focus. Empty when none ran there.
std::string JobOnFocus(const Interval& asked, Evidence& evidence) {
  const Graph& graph = evidence.graph;
  const Tenancy* newest = nullptr;
  std::set<std::string> ids;
  for (const Tenancy& tenancy : evidence.tenancies) {
    const bool other_gpu = evidence.focus && graph[*evidence.focus].kind == PartKind::kGpu &&
                           graph[tenancy.part].kind == PartKind::kGpu && tenancy.part != *evidence.focus;
    if (other_gpu || graph.HostOf(tenancy.part) != FocusHost(evidence) || !tenancy.held.Overlaps(asked))
      continue;
    ids.insert(tenancy.job);
    if (newest == nullptr || tenancy.held.from > newest->held.from) newest = &tenancy;
  }
  return newest == nullptr ? "" : Chosen(newest->job, ids, evidence.notes);
}

// Metrics of a whole fleet name many jobs and are about none of them.
std::string OnlyLabelledJob(Evidence& evidence) {
  std::set<std::string> ids;
  bool only_slurm = true;
  for (const Tenancy& tenancy : evidence.tenancies) {
    if (tenancy.held == Interval{}) continue;
    ids.insert(tenancy.job);
    only_slurm = only_slurm && tenancy.pod.empty();
  }
  if (ids.size() == 1 && only_slurm) return *ids.begin();
  if (!ids.empty())
    evidence.notes.push_back(
        fmt::format("The metrics' labels name {}. Give --job to ask about one.", Listed(ids)));
  return {};
}

}  // namespace

std::string JobOfLog(const Observations& source) {
  if (!source.job_id.empty()) return source.job_id;
  const bool is_log = !source.memberships.empty() || !source.steps.empty() || !source.events.empty() ||
                      !source.failures.empty();
  return is_log ? JobInLogName(source.report.path) : "";
}

std::vector<JobRecord> JobCandidate::Attempts() const {
  std::vector<JobRecord> attempts;
  for (const JobRecord& record : std::views::reverse(records)) {
    const Ending ending = EndingNamed(record.said->detail.state);
    // One listing of Kubernetes has two records of a job only when its containers were restarted.
    const bool restarted = !record.said->detail.space.empty() && !attempts.empty() &&
                           attempts.back().source == record.source &&
                           attempts.back().said->line == record.said->line;
    const bool ran_again = restarted || ending == Ending::kRequeued || ending == Ending::kPreempted ||
                           ending == Ending::kNodeFailure;
    // A requeued job that waits has no attempt to judge yet.
    if (record.said->detail.state == "PENDING" && records.size() > 1 && &record != &records.front()) continue;
    if (attempts.empty() || (ran_again && record.said->stamp.reading < attempts.back().said->stamp.reading))
      attempts.push_back(record);
  }
  std::ranges::reverse(attempts);
  return attempts;
}

JobCandidates FindJobs(std::span<Source> sources, Graph& graph) {
  JobCandidates jobs;
  for (Source& source : sources) {
    if (const std::string id = JobOfLog(source.said); !id.empty()) jobs[id].has_log |= !source.said.bystander;
    for (const Reported<JobDetail>& record : source.said.jobs) {
      jobs[record.detail.id].records.push_back({&source, &record});
      graph.Add({.kind = PartKind::kJob, .name = record.detail.id, .origin = source.At(record.line)});
    }
  }
  for (auto& [id, job] : jobs) {
    // Of equals, the first wins.
    std::ranges::reverse(job.records);
    std::ranges::stable_sort(job.records, {}, &JobRecord::Preference);
  }
  return jobs;
}

Result<std::string> ChooseJob(const JobCandidates& jobs, const ResolveOptions& options, Evidence& evidence) {
  const std::string& wanted = options.job;
  std::set<std::string> ids;
  for (const auto& [id, job] : jobs) ids.insert(id);
  if (!wanted.empty()) {
    for (const Tenancy& tenancy : evidence.tenancies)
      ids.insert(IsOfJob(tenancy, wanted) ? wanted : tenancy.job);
    if (ids.empty() || ids.contains(wanted)) return wanted;
    return Failure(ErrorKind::kUsage,
                   fmt::format("no source names job {}; they name {}", Excerpt(wanted), Listed(ids)),
                   "--job");
  }
  const bool any_log = std::ranges::any_of(jobs, [](const auto& job) { return job.second.has_log; });
  if (evidence.focus && !any_log) return JobOnFocus(options.asked, evidence);
  if (jobs.empty()) return OnlyLabelledJob(evidence);
  const auto preference = [](const auto& job) {
    return std::pair(job.second.Preference(), ParseInt64(job.first));
  };
  return Chosen(std::ranges::max_element(jobs, {}, preference)->first, ids, evidence.notes);
}

}  // namespace walkdown::inline resolve
