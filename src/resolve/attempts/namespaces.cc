#include "resolve/attempts/namespaces.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/text.h"

namespace walkdown::inline resolve {

Result<std::string> QualifyJobs(std::span<Source> sources, const std::string& wanted) {
  std::map<std::string, std::set<std::string>> spaces;  // By name.
  // Slurm allows a slash in a name, and what stands before it is then no namespace.
  bool named_whole = false;
  for (const Source& source : sources) {
    named_whole = named_whole || source.said.job_id == wanted;
    for (const auto& job : source.said.jobs) {
      named_whole = named_whole || job.detail.id == wanted;
      if (!job.detail.space.empty()) spaces[job.detail.id].insert(job.detail.space);
    }
    for (const auto& one : source.said.workloads) {
      named_whole = named_whole || one.detail.job == wanted;
      if (!one.detail.space.empty()) spaces[one.detail.JobName()].insert(one.detail.space);
    }
  }
  const std::string name(FileName(wanted));
  if (name != wanted && !named_whole &&
      (spaces[name].empty() || spaces[name] == std::set{std::string(Before(wanted, "/"))}))
    return QualifyJobs(sources, name);
  std::erase_if(spaces, [](const auto& entry) { return entry.second.size() < 2; });
  if (spaces.contains(wanted))
    return Failure(
        ErrorKind::kUsage,
        fmt::format("jobs named {} are in the namespaces {}; give NAMESPACE/{}", Excerpt(wanted),
                    Excerpt(fmt::format("{}", fmt::join(spaces[wanted], ", ")), 200), Excerpt(wanted)),
        "--job");
  for (Source& source : sources) {
    for (auto& [job, subject, stamp, line] : source.said.jobs) {
      if (job.space.empty() || !spaces.contains(job.id)) continue;
      job.id = fmt::format("{}/{}", job.space, job.id);
    }
    for (auto& [workload, subject, stamp, line] : source.said.workloads) {
      if (workload.space.empty() || !spaces.contains(workload.JobName())) continue;
      workload.job = fmt::format("{}/{}", workload.space, workload.JobName());
    }
  }
  return wanted;
}

}  // namespace walkdown::inline resolve
