#include "resolve/attempts/log_hosts.h"

#include <algorithm>
#include <ranges>

#include "base/host_list.h"
#include "base/text.h"
#include "resolve/topology/host_folders.h"

namespace walkdown::inline resolve {
namespace {

// Whether it is a job's log that names no host, and holds at most one of srun's tasks.
bool NeedsHost(const Source& source) {
  const std::vector<PartRef>& refs = source.said.refs;
  const auto names_host = [](const PartRef& ref) { return ref.kind == RefKind::kProcess; };
  return !source.of_another_job && !source.said.failures.empty() && std::ranges::none_of(refs, names_host) &&
         std::ranges::count(refs, RefKind::kTask, &PartRef::kind) < 2;
}

// The folder that holds a launcher's log, or its --log-dir: "node01" in
// "node01/run_x/attempt_0/3/stderr.log".
std::string_view LauncherFolder(std::string_view path) {
  std::vector<std::string_view> parts = Split(Before(path, "/attempt_"), '/');
  return parts.size() < 2 ? "" : parts[parts.size() - 2];
}

}  // namespace

LogHosts FindLogHosts(std::span<const Source> sources, const DeviceNames& names,
                      const ResolveOptions& options, const Job& job, Graph& graph) {
  std::map<std::string_view, std::set<std::string_view>> folders;  // By the name of the file.
  for (const Source& source : sources) {
    const Observations& said = source.said;
    if (!source.of_another_job && (!said.failures.empty() || !said.steps.empty()))
      folders[FileName(said.report.path)].insert(LauncherFolder(said.report.path));
  }
  LogHosts hosts;
  for (const Source& source : std::views::filter(sources, NeedsHost)) {
    const std::string& path = source.said.report.path;
    const std::string_view folder = LauncherFolder(path);
    std::string name;
    if (folders[FileName(path)].size() > 1 && MayNameHost(folder) && JobInLogName(path).empty())
      name = folder;
    // With a focus, --host is the host that is asked about.
    if (name.empty() && options.focus.empty() && job.hosts.size() < 2) name = options.host;
    if (name.empty() && job.hosts.size() == 1) hosts[source.number] = *job.hosts.begin();
    if (name.empty()) continue;
    name = names.Canonical(IsAddress(name) ? name : std::string(Before(name, ".")));
    hosts[source.number] = graph.Add({.kind = PartKind::kHost, .name = name, .origin = source.At(0)});
  }
  return hosts;
}

void TakeRanksFromFolders(std::span<Source> sources) {
  for (Source& source : sources) {
    const std::optional<int> local_rank =
        ParseInt(Before(After(After(source.said.report.path, "attempt_"), "/"), "/"));
    for (auto& [failure, subject, stamp, line] : source.said.failures) {
      if (!local_rank || *local_rank < 0 || *local_rank > 1024 || failure.local_rank ||
          failure.speaker != Speaker::kJob)
        continue;
      failure.local_rank = local_rank;
      failure.spawned = true;
    }
  }
}

}  // namespace walkdown::inline resolve
