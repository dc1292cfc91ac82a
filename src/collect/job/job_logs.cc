// Follows the logs of the jobs on this host: their output where that is a file, NCCL's and its Inspector's,
// their pods', and those that the configuration names.
#include <fmt/format.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/text.h"
#include "collect/host_links.h"
#include "collect/job/job_figures.h"
#include "collect/log_tail.h"
#include "collect/registry.h"
#include "model/observations/placement.h"
#include "model/observations/scheduling.h"

/// @collectors `job_logs`
/// Every 2 s it reads collective time and bandwidth by rank, step time, and the last minute's mean MFU and
/// largest gradient norm. It is tested on made-up logs.
///
/// It follows a rank's standard output and error where they are files, the batch script's on rank 0's host, a
/// pod's log, NCCL Inspector's folder, `NCCL_DEBUG_FILE`, `WALKDOWN_LOG` and the patterns in `logs`. A file
/// that a process names must belong to that process's user. Of a busy communicator, the server gets every
/// second, fourth or further operation, and the metrics count them all.

namespace walkdown::inline collect {
namespace {

constexpr Family kFollowed{"walkdown_agent_followed_logs", "Logs of jobs that are being followed"};
constexpr Family kSkipped{"walkdown_agent_skipped_log_bytes_total",
                          "Lines without an error that were not read, since their log grew too fast"};
// Every rank keeps the same operations of a busy communicator, so that the server can compare them.
constexpr std::size_t kCollectivesInAPiece = 64;

std::vector<std::string> Matches(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (::glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);  // NOLINT
  ::globfree(&found);
  return paths;
}

std::string Replaced(std::string text, std::string_view mark, std::string_view with) {
  for (std::size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + with.size()))
    text.replace(at, mark.size(), with);
  return text;
}

void Thin(std::vector<Reported<CollectiveDetail>>& collectives) {
  for (std::uint64_t stride = 2; collectives.size() > kCollectivesInAPiece && stride <= 1024; stride *= 2)
    std::erase_if(collectives, [&](const auto& one) { return one.detail.operation % stride != 0; });
}

class JobLogCollector : public Collector {
 public:
  explicit JobLogCollector(const CollectorSetup& setup)
      : Collector(setup), tails_(setup.checkpoint), figures_(config().peak_tflops) {}

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    if (search_.IsDue(machine().steady()) || node.processes.size() != processes_) Search(node, out);
    tails_.Read(out, [&](const TailedLog& log, std::span<const LogEntry>, Observations said) {
      // A process in a container knows itself by another name and number.
      for (PartRef& ref : said.refs) {
        if (!log.pid || ref.kind != RefKind::kProcess) continue;
        ref.device.clear();
        ref.pid = log.pid;
      }
      figures_.Note(node, log, said, out.time);
      if (said.report.formats.empty()) return;
      // What was not read is told of the job, which takes one of its processes.
      if (said.refs.empty() && said.report.status == SourceStatus::kPartial) {
        said.refs = {{.kind = RefKind::kProcess, .pid = log.pid}};
        said.ref_lines = {0};
      }
      Thin(said.collectives);
      said.job_id = log.context.Job();
      said.ci_run = log.context.ci_job_id;
      out.records.push_back(std::move(said));
    });
    figures_.AddTo(out);
    out.Add(kFollowed, host_, static_cast<double>(tails_.size()));
    out.Add(kSkipped, host_, tails_.skipped_bytes());
    return {};
  }

 private:
  void Search(const NodeFacts& node, CollectorOutput& out) {
    processes_ = node.processes.size();
    for (const PlacedRank& rank : PlaceRanks(node)) FollowRank(node, *rank.process, out);
    for (const std::string& pattern : config().logs) {
      for (const std::string& path : Matches(pattern))
        out.Checked(tails_.Follow({.path = AsTheHostSeesIt(path),
                                   .name = path,
                                   .from_end = first_search_,
                                   .context = {.slurm_job_id = JobInLogName(path)}}));
    }
    first_search_ = false;
  }

  void FollowRank(const NodeFacts& node, const LocalProcess& process, CollectorOutput& out) {
    const std::string folder = fmt::format("proc/{}/", process.pid);
    struct stat status{};
    if (::stat(fs().Path(folder).c_str(), &status) != 0) return;
    const JobContext& context = process.context;
    const auto follow = [&](const std::string& path, const std::string& name, std::optional<int> pid) {
      out.Checked(tails_.Follow(
          {.path = path, .name = name, .owner = status.st_uid, .context = context, .pid = pid}));
    };
    for (const std::string& pattern : process.logs) {
      const std::string view = fs().Path(folder + (pattern.starts_with('/') ? "root" : "cwd/"));
      const std::string named =
          Replaced(Replaced(pattern, "%p", InnerPid(folder, process.pid)), "%h", HostOf(context));
      for (const std::string& path : Matches(view + named))
        follow(path, path.substr(view.size()),
               pattern.contains("%p") ? std::optional(process.pid) : std::nullopt);
    }
    // Under srun the output goes through a pipe to the batch script's, on the job's first host.
    for (const LocalProcess& writer : node.processes) {
      const bool related = writer.pid == process.pid ||
                           (writer.context.rank.empty() && writer.context.Job() == context.Job() &&
                            process.context.rank == "0" && !context.Job().empty());
      for (const int stream : {1, 2}) {
        const std::string link = fmt::format("proc/{}/fd/{}", writer.pid, stream);
        if (related) follow(fs().Path(link), fs().LinkTarget(link), std::nullopt);
      }
    }
    FollowContainer(context, out);
  }

  // The kubelet makes each log an absolute link into /var/log/pods.
  void FollowContainer(const JobContext& context, CollectorOutput& out) {
    if (context.container.empty() ||
        ContainsAny(context.pod + context.pod_namespace + context.container, {"/", "*", "?", "["}))
      return;
    const std::vector<std::string> links =
        Matches(fs().Path(fmt::format("{}/{}_{}_{}-*.log", FollowHostLinks(fs(), "var/log/containers"),
                                      context.pod, context.pod_namespace, context.container)));
    bool followed = false;
    for (const std::string& link : links) {
      const TailedLog log{.path = AsTheHostSeesIt(link), .name = link, .container = true, .context = context};
      followed = out.Checked(tails_.Follow(log)).value_or(false) || followed;
    }
    // The link of an earlier container of that name may outlast its log.
    if (!followed && !links.empty())
      out.Gap({.kind = ErrorKind::kUnreadable, .source = links.front(), .message = "it leads to no file"});
  }

  std::string AsTheHostSeesIt(const std::string& path) {
    const std::string root = fs().Path("");
    return root != "/" && path.starts_with(root) ? fs().Path(FollowHostLinks(fs(), path.substr(root.size())))
                                                 : path;
  }

  // A folder may be shared by all of a job's hosts.
  std::string HostOf(const JobContext& context) const {
    return context.pod.empty() ? std::string(Before(config().hostname, ".")) + "*" : "*";
  }

  // The last of "NSpid: 4411 17".
  std::string InnerPid(const std::string& folder, int pid) {
    const std::string status = fs().Text(folder + "status");
    const std::vector<std::string_view> pids = Words(Before(After(status, "NSpid:"), "\n"));
    return pids.empty() ? std::to_string(pid) : std::string(pids.back());
  }

  LogTails tails_;
  JobFigures figures_;
  Every search_{10s};
  std::size_t processes_ = 0;
  bool first_search_ = true;
  LabelSet host_;
};

}  // namespace

constexpr CollectorInfo kJobLogCollector{
    .name = "job_logs", .make = MakeCollector<JobLogCollector>, .period = 2s, .watches = true};

}  // namespace walkdown::inline collect
