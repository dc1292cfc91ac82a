#include "resolve/attempts/slurm_ids.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "resolve/attempts/job_choice.h"

/// @formats A job's log
/// - An array task's two names, such as `4474` and `4471_3`, are joined by `scontrol`, by sacct's `JobIDRaw`,
///   or by a `slurm-4471_3.out` in which Slurm names the job.
/// - The components of a heterogeneous job are one job, under the first one's number. A live server knows
///   only the numbers in the agents' labels, so there each component is a job of its own.

namespace walkdown::inline resolve {
namespace {

// Slurm starts the components one after another, and holds a requeued job back for two minutes.
constexpr Duration kComponentsStartWithin = 30s;

// When one component ends badly, Slurm cancels the others, and a job has completed only when all have.
std::ptrdiff_t WeightOfComponentState(const std::string& state) {
  using enum Ending;
  constexpr std::array kOrder{kCompleted, kNone,      kCancelled,   kFailed,     kRequeued,
                              kPreempted, kTimeLimit, kOutOfMemory, kNodeFailure};
  return std::ranges::find(kOrder, EndingNamed(state)) - kOrder.begin();
}

void AddComponent(const Reported<JobDetail>& component, Reported<JobDetail>& whole) {
  const auto weight = [](const JobDetail& job) {
    return std::pair(WeightOfComponentState(job.state), job.end.reading);
  };
  std::ranges::copy(component.detail.allocations, std::back_inserter(whole.detail.allocations));
  whole.detail.accounting.gpus = AddGpus(whole.detail.accounting.gpus, component.detail.accounting.gpus);
  std::ranges::copy(component.detail.reasons, std::back_inserter(whole.detail.reasons));
  if (weight(component.detail) <= weight(whole.detail)) return;
  whole.detail.state = component.detail.state;
  whole.detail.end = component.detail.end;
  whole.line = component.line;
}

// The id that each other name stands for. The scheduler's word comes before that of a file's name.
std::map<std::string, std::string> OtherSlurmNames(std::span<const Source> sources) {
  std::map<std::string, std::string> ids;
  for (const Source& source : sources) {
    for (const Reported<JobDetail>& job : source.said.jobs) {
      const std::string& own = source.said.ref(job.subject).name;
      if (job.detail.space.empty() && !own.empty() && own != job.detail.id)
        ids.try_emplace(own, job.detail.id);
    }
  }
  for (const Source& source : sources) {
    const std::string task = JobInLogName(source.said.report.path);
    if (task.contains('_') && ParseInt64(source.said.job_id)) ids.try_emplace(task, source.said.job_id);
  }
  return ids;
}

}  // namespace

void JoinComponents(Observations& said) {
  struct Whole {
    std::size_t position = 0;
    std::set<RefIndex> components;
  };
  std::set<std::string> heterogeneous;
  for (const Reported<JobDetail>& job : said.jobs) {
    const std::string& own = said.ref(job.subject).name;
    if (job.detail.space.empty() && own != job.detail.id && ParseInt64(own))
      heterogeneous.insert(job.detail.id);
  }
  if (heterogeneous.empty()) return;
  std::map<std::string, std::map<Time, Whole>> runs;
  for (Reported<JobDetail>& job : std::exchange(said.jobs, {})) {
    if (heterogeneous.contains(job.detail.id)) {
      std::map<Time, Whole>& starts = runs[job.detail.id];
      const auto run = starts.lower_bound(job.stamp.reading - kComponentsStartWithin);
      const bool same_run = run != starts.end() && run->first <= job.stamp.reading + kComponentsStartWithin;
      if (same_run && run->second.components.insert(job.subject).second) {
        AddComponent(job, said.jobs[run->second.position]);
        continue;
      }
      // A transcript may show one run twice.
      (same_run ? run->second : starts[job.stamp.reading]) = {said.jobs.size(), {job.subject}};
    }
    said.jobs.push_back(std::move(job));
  }
}

std::string JoinSlurmIds(std::span<Source> sources, const std::string& wanted) {
  const std::map<std::string, std::string> ids = OtherSlurmNames(sources);
  const auto rename = [&ids](std::string& id) {
    const auto found = ids.find(id);
    if (found != ids.end()) id = found->second;
  };
  for (Source& source : sources) {
    Observations& said = source.said;
    if (said.job_id.empty() && ids.contains(JobOfLog(said))) said.job_id = JobOfLog(said);
    rename(said.job_id);
    for (Reported<JobDetail>& job : said.jobs) rename(job.detail.id);
    for (Reported<Workload>& workload : said.workloads) rename(workload.detail.job);
    JoinComponents(said);
  }
  const bool is_component = ParseInt64(Before(wanted, "+")) && ParseInt(After(wanted, "+"));
  std::string id = is_component ? std::string(Before(wanted, "+")) : wanted;
  rename(id);
  return id;
}

}  // namespace walkdown::inline resolve
