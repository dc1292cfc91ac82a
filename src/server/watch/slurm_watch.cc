// A job's name and comment are its user's text, and can forge any line of `scontrol show job`. So a job's
// id, state, times, user and hosts come from columns of squeue that hold no such text:
//
//     4471|RUNNING|1001|2026-03-02T13:50:00|2026-03-03T13:50:00|node[01-08]|4471
#include "server/watch/slurm_watch.h"

#include <fmt/format.h>

#include <pwd.h>
#include <algorithm>
#include <array>

#include "base/host_list.h"
#include "base/text.h"
#include "formats/job/slurm_job_id.h"
#include "formats/redact.h"
#include "formats/stream/splice.h"
#include "formats/timestamps.h"
#include "live/fleet/fleet_views.h"
#include "server/uploads.h"
#include "server/watch/watch_pace.h"
#include "store/stored_json.h"

/// @limits Watching a Prometheus
/// - In each interval it runs one `squeue`, and one `scontrol show job` for at most {kMostJobsInAPoll} jobs
///   that have begun or ended on a host with GPU telemetry. Where Slurm allocates GPUs, a job with none is
///   left out. So is one that ended over 40 minutes before it was first seen.
/// - It follows up to 256 `StdOut` files that this host can read and that the job's user owns.

namespace walkdown::inline server {
namespace {

// Each costs the controller one request.
constexpr std::size_t kMostJobsInAPoll = 100;

Stamp UtcStamp(std::string_view text) {
  const std::optional<Stamp> stamp = TakeIsoTime(text);
  return stamp ? Stamp{ClockBase::kCollector, stamp->reading} : Stamp();
}

std::string UserNamed(unsigned id) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  const bool known = getpwuid_r(id, &entry, buffer.begin(), buffer.size(), &found) == 0 && found != nullptr;
  return known ? found->pw_name : std::to_string(id);
}

}  // namespace

struct SlurmWatch::Row {
  std::string text;
  std::string name;  // "4471", "4471_3" for an array's task, or "4471+1" for a heterogeneous job's component.
  std::string state;
  unsigned user = 0;
  Stamp start;
  Stamp end;
  std::vector<std::string> hosts;
  std::string number;  // Its own.

  static std::optional<Row> From(std::string_view line) {
    const std::vector<std::string_view> cells = Split(line, '|');
    if (cells.size() != 7 || cells[0].empty() || !IsDigit(cells[0].front()) || !ParseInt64(cells[2]))
      return std::nullopt;
    return Row{std::string(line),
               std::string(cells[0]),
               std::string(cells[1]),
               static_cast<unsigned>(ParseInt64(cells[2]).value_or(0)),
               UtcStamp(cells[3]),
               UtcStamp(cells[4]),
               ExpandHostList(cells[5]).value_or(std::vector<std::string>()),
               std::string(cells[6])};
  }
};

Result<std::string> SlurmWatch::Ask(std::vector<std::string> command) const {
  const std::string program = command.front();
  command.insert(command.begin(), {"env", "TZ=UTC", "SLURM_TIME_FORMAT=standard"});
  CommandResult ran = run_(command, 30s);
  if (ran.probe.status == ProbeStatus::kOk) return std::move(ran.output);
  return Failure(ErrorKind::kUnavailable, ran.probe.detail, program);
}

Result<SlurmWatch::Known> SlurmWatch::Learn(const Row& row, Time now) {
  TRY_ASSIGN(const std::string text, Ask({"scontrol", "-d", "show", "job", row.name}));
  TRY_ASSIGN(const std::vector<Observations> read,
             ReadPosted(text, "scontrol", monitor_.settings.Get()->limits.unpacked_body));
  if (read.empty() || read.front().jobs.empty())
    return Failure(ErrorKind::kMalformed, "it shows no job " + row.name, "scontrol");

  const Observations& shown = read.front();
  const Reported<JobDetail>& described = shown.jobs.front();
  Observations said{
      .report = {.path = "slurm/" + row.name, .formats = {"scontrol-job"}, .status = SourceStatus::kRead}};
  const auto add = [&](PartRef ref) {
    said.refs.push_back(std::move(ref));
    said.ref_lines.push_back(0);
    return static_cast<RefIndex>(said.refs.size() - 1);
  };
  std::map<std::string, std::vector<int>> gpus;
  for (const Allocation& allocation : described.detail.allocations) {
    if (!allocation.gpus.empty()) gpus[shown.ref(allocation.host).device] = allocation.gpus;
  }
  const SlurmJobId id = SlurmJobId::Shown(row.name, row.number);
  JobDetail job{.id = id.Job(),
                .state = row.state,
                .end = row.end,
                .tasks = described.detail.tasks,
                .accounting = described.detail.accounting};
  job.accounting.user = UserNamed(row.user);
  for (const std::string& host : row.hosts) {
    const auto own = gpus.find(host);
    job.allocations.push_back({add({.device = host}), own == gpus.end() ? std::vector<int>() : own->second});
  }
  Known known{row.text, now};
  allocates_gpus_ = allocates_gpus_ || !gpus.empty();
  if (allocates_gpus_ && gpus.empty() && !text.contains("gres/gpu")) return known;
  if (const std::string path(Trim(Before(After(text, "\n   StdOut="), "\n"))); path.starts_with('/'))
    known.log = TailedLog{.path = path, .owner = row.user, .context = {.slurm_job_id = job.id}};
  said.jobs.push_back({std::move(job), add({.kind = RefKind::kJob, .name = id.OwnName()}), row.start});
  TRY(monitor_.replicator.TellFlags(monitor_.records.Write({.sources = {std::move(said)}}, {}, now)));
  return known;
}

Result<void> SlurmWatch::ReadLogs(Time now) {
  StateStore& state = monitor_.stores.state;
  const auto fields = [&](const auto& field) { field("checkpoint", checkpoint_); };
  if (!tails_) {
    TRY_ASSIGN(const std::optional<Document> stored, state.Get("watermark", "slurm logs"));
    if (stored) TRY(FromDocument(stored->body, fields));
  }
  LogTails& tails = tails_ ? *tails_ : tails_.emplace(checkpoint_);
  // Most often it is on a file system that this host does not have, or is not there yet.
  for (const auto& [number, job] : jobs_) {
    if (job.log) std::ignore = tails.Follow(*job.log);
  }
  CollectorOutput position;
  position.time = now;
  StreamBatch batch;
  tails.Read(position, [&](const TailedLog& log, std::span<const LogEntry>, Observations said) {
    said.job_id = log.context.slurm_job_id;
    RedactRecords(said);
    if (!said.report.formats.empty()) batch.sources.push_back(std::move(said));
  });
  if (position.checkpoint == checkpoint_) return {};
  if (const Result<Receipt> written =
          monitor_.replicator.TellFlags(monitor_.records.Write(std::move(batch), {}, now));
      !written) {
    // The next poll reads those lines again.
    tails_.reset();
    return StatusOf(written);
  }
  checkpoint_ = position.checkpoint;
  return state.Put({.kind = "watermark", .key = "slurm logs", .body = ToDocument(fields)});
}

Result<void> SlurmWatch::Poll(Time now) {
  if (!monitor_.stores.Owns("slurm")) {
    // Another server reads on meanwhile.
    tails_.reset();
    jobs_.clear();
    return {};
  }
  if (run_({"squeue", "--usage"}, 30s).probe.status == ProbeStatus::kAbsent) return {};
  TRY_ASSIGN(const std::string table,
             Ask({"squeue", "--all", "--noheader", "--states=all", "--format=%i|%T|%U|%S|%e|%N|%A"}));
  const std::map<std::string, HostStatus> gpu_hosts = HostsOf(monitor_.fleet, *monitor_.settings.Get(), now);
  const auto has_gpus = [&](const std::string& host) {
    return gpu_hosts.contains(KeyOfDevice(monitor_.fleet, host));
  };
  std::map<std::string, Known> before = std::exchange(jobs_, {});
  std::size_t asked = 0;
  Result<void> outcome;
  for (const std::string_view line : Split(table, '\n')) {
    const std::optional<Row> row = Row::From(Trim(line));
    if (!row || row->state == "PENDING" || std::ranges::none_of(row->hosts, has_gpus)) continue;
    Known& known = jobs_[row->name] = before[row->name];
    // Nothing is read of the time before the look-back.
    if (known.row.empty() && EndingNamed(row->state) != Ending::kNone && now - row->end.reading > kLookBack)
      continue;
    // While it completes, it lists fewer and fewer hosts, and has no ending yet.
    if (row->state == "COMPLETING" || row->state == "CONFIGURING" ||
        (known.row == row->text && now - known.told < kNameJobsAgain) || ++asked > kMostJobsInAPoll)
      continue;
    Result<Known> learned = Learn(*row, now);
    if (learned) known = std::move(*learned);
    if (outcome) outcome = StatusOf(learned);
  }
  TRY(ReadLogs(now));
  return outcome;
}

}  // namespace walkdown::inline server
