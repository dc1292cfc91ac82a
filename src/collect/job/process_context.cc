#include "collect/job/process_context.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "collect/host_links.h"
#include "formats/pattern.h"

namespace walkdown::inline collect {
namespace {

struct Variable {
  std::string_view name;
  std::string JobContext::* field;
  std::string_view only_with;  // Jenkins's names are plain enough for anything to set.
};

// Of those that give one field, the first that is set counts.
constexpr auto kVariables = std::to_array<Variable>({
    {"WALKDOWN_JOB_ID", &JobContext::job_id},
    {"SLURM_JOB_ID", &JobContext::slurm_job_id},
    {"CI_JOB_ID", &JobContext::ci_job_id},
    {"GITHUB_RUN_ID", &JobContext::ci_job_id},
    {"BUILDKITE_JOB_ID", &JobContext::ci_job_id},
    {"BUILD_TAG", &JobContext::ci_job_id, "JENKINS_URL"},
    {"WALKDOWN_CI_RUN", &JobContext::ci_job_id},
    {"TEST_RUN_ID", &JobContext::test_run_id},
    {"WALKDOWN_TEST", &JobContext::test_run_id},
    {"CI_COMMIT_SHA", &JobContext::commit},
    {"GITHUB_SHA", &JobContext::commit},
    {"BUILDKITE_COMMIT", &JobContext::commit},
    {"GIT_COMMIT", &JobContext::commit, "JENKINS_URL"},
    {"WALKDOWN_COMMIT", &JobContext::commit},
    {"CI_COMMIT_REF_NAME", &JobContext::branch},
    {"GITHUB_HEAD_REF", &JobContext::branch},
    {"GITHUB_REF_NAME", &JobContext::branch},
    {"BUILDKITE_BRANCH", &JobContext::branch},
    {"GIT_BRANCH", &JobContext::branch, "JENKINS_URL"},
    {"POD_NAMESPACE", &JobContext::pod_namespace},
    {"POD_NAME", &JobContext::pod},
    {"HOSTNAME", &JobContext::pod, "KUBERNETES_SERVICE_HOST"},
});

struct Launcher {
  std::string_view rank;
  std::string_view ranks;
  std::string_view local_rank;
  std::string_view local_ranks;
};

// Under torchrun one Slurm task holds all of a host's ranks, so Slurm's numbers come last.
constexpr auto kLaunchers = std::to_array<Launcher>({
    {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
});

class Environment {
 public:
  explicit Environment(std::string_view block) {
    for (const std::string_view entry : Split(block, '\0'))
      values_.emplace(Before(entry, "="), After(entry, "="));
  }

  std::string_view operator[](std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? std::string_view() : found->second;
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

// Where a list such as "1,0" puts the GPU that a process calls `device`. A list of only some of the host's
// GPUs cannot tell, since Slurm numbers those from zero again inside a cgroup.
std::optional<int> VisibleDevice(std::string_view list, int device, int devices) {
  if (list.empty()) return device;
  const std::vector<std::string_view> entries = Split(list, ',');
  std::set<int> named;
  for (const std::string_view entry : entries) named.insert(ParseInt(entry).value_or(-1));
  if (std::ssize(entries) != devices || named.size() != entries.size() || *named.begin() != 0 ||
      *named.rbegin() != devices - 1)
    return std::nullopt;
  return ParseInt(entries[static_cast<std::size_t>(device)]);
}

void ReadLocalRank(const Environment& environment, const Launcher& launcher, LocalProcess& process) {
  // Slurm writes "8(x4)", or "8(x3),4" when the hosts differ.
  const std::string_view count = environment[launcher.local_ranks];
  const int ranks = count.contains(',') ? 0 : ParseInt(Before(count, "(")).value_or(0);
  std::optional<int> device = ParseInt(environment[launcher.local_rank]).value_or(0);
  if (device < 0 || device >= ranks) return;
  // HIP takes CUDA's variable when its own is unset, and chooses among the GPUs that ROCr shows it.
  const std::string_view hip = environment["HIP_VISIBLE_DEVICES"];
  for (const std::string_view list :
       {hip.empty() ? environment["CUDA_VISIBLE_DEVICES"] : hip, environment["ROCR_VISIBLE_DEVICES"]}) {
    device = VisibleDevice(list, *device, ranks);
    if (!device) return;
  }
  process.local_rank = *device;
  process.local_ranks = ranks;
}

void ReadRank(const Environment& environment, LocalProcess& process) {
  for (const Launcher& launcher : kLaunchers) {
    const int rank = ParseInt(environment[launcher.rank]).value_or(-1);
    const int ranks = ParseInt(environment[launcher.ranks]).value_or(0);
    if (rank < 0 || rank >= ranks) continue;
    process.context.rank = std::to_string(rank);
    process.ranks = ranks;
    ReadLocalRank(environment, launcher, process);
    return;
  }
}

void ReadLogs(const Environment& environment, LocalProcess& process) {
  if (environment["NCCL_INSPECTOR_ENABLE"] == "1") {
    const std::string_view folder = environment["NCCL_INSPECTOR_DUMP_DIR"];
    process.logs.push_back(fmt::format("{}/%h-pid%p.log", folder.empty() ? "nccl-inspector-*" : folder));
  }
  for (const std::string_view name : {"NCCL_DEBUG_FILE", "WALKDOWN_LOG"}) {
    if (!environment[name].empty()) process.logs.emplace_back(environment[name]);
  }
}

void ReadDumps(const Environment& environment, LocalProcess& process) {
  for (const std::string_view name : {"TORCH_FR_DUMP_TEMP_FILE", "TORCH_NCCL_DEBUG_INFO_TEMP_FILE"}) {
    if (process.dumps.empty() && !environment[name].empty()) process.dumps.emplace_back(environment[name]);
  }
  if (!process.dumps.empty() || process.context.rank.empty()) return;
  // PyTorch's own place has moved between releases.
  const std::string cache = environment["XDG_CACHE_HOME"].empty()
                                ? fmt::format("{}/.cache", environment["HOME"])
                                : std::string(environment["XDG_CACHE_HOME"]);
  process.dumps = {cache + "/torch/comm_lib_trace_rank_", cache + "/torch/nccl_trace_rank_",
                   "/tmp/nccl_trace_rank_"};
}

void ReadEnvironment(const Environment& environment, const std::map<std::string, std::string>& variables,
                     LocalProcess& process) {
  ReadRank(environment, process);
  ReadLogs(environment, process);
  ReadDumps(environment, process);
  for (const auto& [name, label] : variables) {
    const auto key = std::ranges::find(ContextKeys(), label, &ContextKey::label);
    if (!environment[name].empty()) process.context.*key->field = Excerpt(environment[name], 200);
  }
  for (const auto& [name, field, only_with] : kVariables) {
    if ((process.context.*field).empty() && (only_with.empty() || !environment[only_with].empty()))
      process.context.*field = Excerpt(environment[name], 200);
  }
  // torchrun's name for a run that was given none.
  if (const std::string_view run = environment["TORCHELASTIC_RUN_ID"];
      process.context.Job().empty() && run != "none")
    process.context.job_id = Excerpt(run, 200);
}

// A line is "0::/system.slice/slurmstepd.scope/job_4471/step_0", or names a controller between the colons.
void ReadCgroups(std::string_view table, ProcessReading& reading) {
  static const Pattern kSlurm(R"(slurm[^\n]*/job_(\d+))");
  static const Pattern kContainer(R"(kubepods[^\n]*[-/:]([0-9a-f]{64}))");
  for (const std::string_view line : Split(table, '\n')) {
    if (line.starts_with("0::") && !line.contains("/..")) reading.process.cgroup = line.substr(3);
  }
  // A process chooses its environment, and not its cgroup.
  if (const auto job = table.contains("job_") ? kSlurm.Find(table) : std::nullopt)
    reading.process.context.slurm_job_id = (*job)[1];
  if (const auto container = table.contains("kubepods") ? kContainer.Find(table) : std::nullopt)
    reading.container_id = (*container)[1];
}

// From Slurm 26.05 the job's cgroup has an opaque name: "slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0".
// The step's daemon is in "step_0/slurm", and has the title "slurmstepd: [4471.0]".
void ReadJobOfStepDaemon(HostFs& fs, LocalProcess& process) {
  static const Pattern kStepCgroup(R"(^.*?slurmstepd\.scope/s[0-9A-Z]{13}/step_[^/]+/)");
  static const Pattern kStepDaemonTitle(R"(^slurmstepd: \[(\d+)\.)");
  const auto step =
      process.cgroup.contains("slurmstepd.scope/s") ? kStepCgroup.Find(process.cgroup) : std::nullopt;
  if (!step) return;
  const std::string daemons = fs.Text(fmt::format("sys/fs/cgroup{}slurm/cgroup.procs", (*step)[0]));
  for (const std::string_view pid : Words(daemons)) {
    const std::string command = fs.Text(fmt::format("proc/{}/cmdline", pid));
    if (const auto title = kStepDaemonTitle.Find(command)) process.context.slurm_job_id = (*title)[1];
  }
}

}  // namespace

ProcessReading ReadProcess(HostFs& fs, int pid, const std::map<std::string, std::string>& variables) {
  constexpr std::int64_t kKernelThread = 0x00200000;
  const std::string folder = fmt::format("proc/{}/", pid);
  ProcessReading reading{.process = {.pid = pid}};
  // "4411 (a name) S 4400 4400 4400 0 -1 4194304 ...": the parent, and five fields later the flags.
  const std::string stat = fs.Text(folder + "stat");
  const std::size_t close = stat.rfind(')');
  if (close == std::string::npos) return reading;
  const std::vector<std::string_view> fields = Words(std::string_view(stat).substr(close + 1));
  if (fields.size() < 7 || fields[0] == "Z") return reading;
  reading.process.name = After(std::string_view(stat).substr(0, close), "(");
  reading.process.parent = ParseInt(fields[1]).value_or(0);
  if ((ParseInt64(fields[6]).value_or(0) & kKernelThread) != 0) return reading;
  const Result<std::string_view> block = fs.Read(folder + "environ");
  reading.denied = !block && block.error().kind == ErrorKind::kDenied;
  if (block) ReadEnvironment(Environment(*block), variables, reading.process);
  ReadCgroups(fs.Read(folder + "cgroup").value_or(""), reading);
  ReadJobOfStepDaemon(fs, reading.process);
  return reading;
}

// The name is POD_NAMESPACE_CONTAINER-ID.log.
void NameContainer(const HostFs& fs, const std::string& container_id, JobContext& context) {
  const std::string ending = "-" + container_id + ".log";
  for (const std::string& name : fs.Names(FollowHostLinks(fs, "var/log/containers"))) {
    const std::vector<std::string_view> parts = Split(Before(name, ending), '_');
    if (!name.ends_with(ending) || parts.size() != 3) continue;
    context.pod = parts[0];
    context.pod_namespace = parts[1];
    context.container = parts[2];
  }
}

}  // namespace walkdown::inline collect
