#include "history/job_index.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/stream/splice.h"
#include "formats/stream/stream.h"
#include "history/log_names.h"
#include "resolve/attempts/job_choice.h"
#include "resolve/attempts/slurm_ids.h"

/// @formats Which job a log belongs to
/// In the files of `history`, a log belongs to the first of these: the job that it names, the job whose
/// `StdOut` has its name, a job whose number or pod is in its path, and the only job in its folder. Any other
/// log is a job of its own, named by its path. The logs of numbered ranks, nodes or workers in one folder are
/// one job. A host's file goes with the jobs that failed on that host, or that have a log.
///
/// `--slurm` takes a log's path from `StdOut`, which Slurm has from 24.05, or from the `sbatch` command line.
/// Otherwise it searches the job's working folder for names with the job's number, if that has three digits
/// or more or the name is Slurm's default. It refuses a log that was written after the job ended and lacks
/// the job's number in its path.

namespace walkdown::inline history {
namespace {

// About 200 MB of steps.
constexpr std::size_t kMostRecordsUnpacked = 1'000'000;
// A host's log may be in any zone.
constexpr Duration kZoneSpread = 15h;

bool IsDated(const Stamp& stamp) {
  return stamp.base == ClockBase::kCollector || stamp.base == ClockBase::kHostUtc ||
         stamp.base == ClockBase::kHostLocal;
}

bool IsOutputOfJob(const Observations& source) {
  const auto of_process = [](const auto& failure) { return failure.detail.speaker != Speaker::kHost; };
  return !JobOfLog(source).empty() || !source.steps.empty() || !source.memberships.empty() ||
         !source.collectives.empty() || !source.recorders.empty() || !source.work.empty() ||
         std::ranges::any_of(source.failures, of_process);
}

std::vector<Time> HoursWithRecords(Observations& source) {
  std::set<Time> hours;
  bool dated = true;
  ForEachStamp(source, [&](const Stamp& stamp, std::uint32_t&) {
    dated = dated && IsDated(stamp);
    hours.insert(std::chrono::floor<std::chrono::hours>(stamp.reading));
  });
  for (const RawSeries& series : source.series) {
    dated = dated && IsDated({series.base, {}});
    for (const Time time : series.times)
      hours.insert(hours.end(), std::chrono::floor<std::chrono::hours>(time));
  }
  return dated ? std::vector(hours.begin(), hours.end()) : std::vector<Time>();
}

// As in JobCandidate::Attempts. After any other ending, the same id is another job.
bool RanAgain(const ListedAttempt& one, const ListedAttempt& next) {
  const Ending ending = one.row.ending;
  return one.row.job == next.row.job &&
         (ending == Ending::kRequeued || ending == Ending::kPreempted || ending == Ending::kNodeFailure ||
          (!one.space.empty() && one.listed_in == next.listed_in && one.line == next.line));
}

// Numbers sort as numbers.
auto OrderOf(const std::string& id) { return std::pair(id.size(), std::string_view(id)); }

}  // namespace

Observations ListedAttempt::AsSource(const JobHistory& history) const {
  if (whole) return *whole;
  Observations source{
      .report = {.path = std::string(listed_in), .formats = {"accounting"}, .status = SourceStatus::kRead},
      .refs = {{.kind = RefKind::kJob, .name = other_name.empty() ? row.job : other_name}}};
  JobDetail job{.id = row.job, .state = std::string(row.state), .end = end};
  for (const HostNumber host : row.hosts) {
    job.allocations.push_back({static_cast<RefIndex>(source.refs.size())});
    source.refs.push_back({.device = history.hosts()[host]});
  }
  source.ref_lines.assign(source.refs.size(), line);
  source.jobs.push_back({std::move(job), {}, start, line});
  return source;
}

HeldSource::HeldSource(Observations source, bool pack) : source_(std::move(source)) {
  if (!pack) return;
  packed_ = EncodeBatch();
  AppendSource(source_, packed_);
  packed_.shrink_to_fit();
  source_ = {.report = source_.report, .location = source_.location, .job_id = source_.job_id};
}

Observations HeldSource::Copy() const {
  if (packed_.empty()) return source_;
  Result<StreamBatch> batch = DecodeBatch(packed_);
  if (batch) return std::move(batch->sources.front());
  Observations refused = source_;
  refused.report.status = SourceStatus::kRefused;
  refused.report.problems.push_back({0, batch.error().message});
  return refused;
}

HeldSource JobIndex::Hold(Observations source) {
  std::size_t records = source.refs.size();
  ForEachKind([&](KindOfRecord, const auto& kind) { records += kind.size(); }, source);
  records_held_ += records;
  return {std::move(source), records_held_ > kMostRecordsUnpacked};
}

void JobIndex::AddRecords(Observations& source) {
  JoinComponents(source);
  const std::string_view listed_in = history_.Name(source.report.path);
  const auto moment = [&](const Stamp& stamp) -> std::optional<Time> {
    if (!IsDated(stamp)) return std::nullopt;
    return stamp.base == ClockBase::kHostLocal ? zone_.ToUtc(stamp.reading) : stamp.reading;
  };
  for (const Reported<JobDetail>& record : std::exchange(source.jobs, {})) {
    const JobDetail& job = record.detail;
    const Accounting& accounting = job.accounting;
    const Ending ending = EndingNamed(job.state);
    // It never started. Slurm gives one that was cancelled in the queue a start, and no hosts.
    if (job.state == "PENDING" ||
        (job.allocations.empty() && ending == Ending::kCancelled && record.stamp.reading == job.end.reading))
      continue;
    ListedAttempt& listed =
        listed_.emplace_back(ListedAttempt{.row = {.job = job.id,
                                                   .name = history_.Name(accounting.name),
                                                   .user = history_.Name(accounting.user),
                                                   .account = history_.Name(accounting.account),
                                                   .partition = history_.Name(accounting.partition),
                                                   .state = history_.Name(job.state),
                                                   .start = moment(record.stamp),
                                                   .gpus = accounting.gpus,
                                                   .ending = ending},
                                           .space = history_.Name(job.space),
                                           .listed_in = listed_in,
                                           .line = record.line,
                                           .start = record.stamp,
                                           .end = job.end});
    AttemptRow& row = listed.row;
    if (const std::string& own = source.ref(record.subject).name; job.space.empty() && own != job.id)
      listed.other_name = own;
    if (!accounting.log.contains('%')) listed.log = history_.Name(FileName(accounting.log));
    for (const Allocation& allocation : job.allocations) {
      const std::string& host = source.ref(allocation.host).device;
      if (!host.empty()) row.hosts.push_back(history_.Host(host));
    }
    std::ranges::sort(row.hosts);
    row.hosts.erase(std::ranges::unique(row.hosts).begin(), row.hosts.end());
    const std::optional<Time> end = moment(job.end);
    row.running = ending == Ending::kNone && (!end || job.state == "RUNNING" || job.state == "SUSPENDED");
    // Elapsed leaves out the time suspended, and is right across a change of summer time.
    row.elapsed = accounting.elapsed.value_or(
        row.start && end && !row.running ? std::max<Duration>(*end - *row.start, 0s) : 0s);
    if (!row.start && end && !row.running) row.start = *end - row.elapsed;
    const auto has_gpus = [](const Allocation& one) { return !one.gpus.empty(); };
    if (!job.reasons.empty() || job.tasks || !job.space.empty() ||
        std::ranges::any_of(job.allocations, has_gpus))
      listed.whole = std::make_unique<Observations>(SourceOfJob(source, record));
  }
}

void JobIndex::Add(Observations source) {
  if (!source.jobs.empty()) {
    // A paste of one job's record and its log.
    const std::string only =
        source.jobs.front().detail.id == source.jobs.back().detail.id ? source.jobs.front().detail.id : "";
    AddRecords(source);
    DropUnusedRefs(source);
    if (source.job_id.empty() && IsOutputOfJob(source)) source.job_id = only;
  }
  const SourceReport& report = source.report;
  if (IsOutputOfJob(source) || report.formats.empty() || report.status == SourceStatus::kRefused) {
    // One with nothing in it may still be a job's, and then its row says why.
    std::string job = source.job_id.empty() ? JobInLogName(report.path) : source.job_id;
    logs_.push_back({Hold(std::move(source)), std::move(job)});
    return;
  }
  if (report.status != SourceStatus::kRead) history_.unread.push_back(report);
  if (!HasRecords(source)) return;
  std::set<std::string> names;
  for (const PartRef& ref : source.refs) names.insert(ref.device);
  for (const std::string_view word : WordsOfPath(source.location)) names.emplace(word);
  std::vector<Time> hours = HoursWithRecords(source);
  shared_.push_back({Hold(std::move(source)), std::move(names), std::move(hours)});
}

void JobIndex::SettleRecords() {
  absl::flat_hash_map<std::string, std::string> ids;
  absl::flat_hash_map<std::string, std::set<std::string_view>> spaces;
  std::optional<Time> latest;
  for (const ListedAttempt& one : listed_) {
    if (!one.other_name.empty()) ids.try_emplace(one.other_name, one.row.job);
    if (!one.space.empty()) spaces[one.row.job].insert(one.space);
    latest = std::max(latest, one.row.End());
  }
  for (ListedAttempt& one : listed_) {
    AttemptRow& row = one.row;
    // One table may have JobIDRaw, and another not.
    if (const auto id = ids.find(row.job); id != ids.end() && !one.whole)
      one.other_name = std::exchange(row.job, id->second);
    if (!one.space.empty() && spaces[row.job].size() > 1) row.job = fmt::format("{}/{}", one.space, row.job);
    if (row.running && row.start && row.elapsed == 0s) row.elapsed = *latest - *row.start;
  }
  // Of two views of one run, that which saw it end, and then that which says more.
  const auto order = [](const ListedAttempt& one) {
    return std::tuple(OrderOf(one.row.job), one.row.start, one.row.running, !one.row.gpus, -one.row.elapsed,
                      one.listed_in, one.line);
  };
  if (!std::ranges::is_sorted(listed_, {}, order)) std::ranges::sort(listed_, {}, order);
  const auto same_run = [](const ListedAttempt& one, const ListedAttempt& other) {
    return one.row.job == other.row.job && one.row.start == other.row.start &&
           (one.row.start || one.listed_in != other.listed_in);
  };
  listed_.erase(std::ranges::unique(listed_, same_run).begin(), listed_.end());
}

std::map<std::string, std::vector<HeldSource*>> JobIndex::LogsByJob() {
  std::map<std::string, std::vector<HeldSource*>> by_job;
  if (logs_.empty()) return by_job;
  LogNames names;
  for (const ListedAttempt& one : listed_) names.AddJob(one.row.job, one.other_name, one.log, one.listed_in);
  for (Log& log : logs_) log.job = names.JobOf(log.job, log.source.outline().location);
  for (const Log& log : logs_) names.NoteFile(log.job, log.source.outline().report.path);
  std::vector<HeldSource*> unnamed;
  std::vector<std::string_view> paths;
  for (Log& log : logs_) {
    const SourceReport& report = log.source.outline().report;
    const bool is_log = !report.formats.empty() && report.status != SourceStatus::kRefused;
    if (log.job.empty() && is_log) log.job = names.JobBeside(report.path);
    if (!log.job.empty()) {
      by_job[log.job].push_back(&log.source);
    } else if (is_log) {
      unnamed.push_back(&log.source);
      paths.emplace_back(report.path);
    } else {
      history_.unread.push_back(report);
    }
  }
  const std::vector<std::string> made_up = names.NameTheRest(paths);
  for (std::size_t i = 0; i < unnamed.size(); ++i) by_job[made_up[i]].push_back(unnamed[i]);
  return by_job;
}

void JobIndex::IndexSharedFiles() {
  for (const SharedFile& file : shared_) {
    std::set<HostNumber> hosts;
    for (const std::string& name : file.names) {
      if (const std::optional<HostNumber> host = history_.FindHost(name)) hosts.insert(*host);
    }
    for (const HostNumber host : hosts) of_host_[host].push_back(&file);
    if (hosts.empty()) of_any_host_.push_back(&file);
  }
}

void JobIndex::ForEachJob(const std::function<void(IndexedJob&, double done)>& visit) {
  SettleRecords();
  IndexSharedFiles();
  std::map<std::string, std::vector<HeldSource*>> logs = LogsByJob();
  const auto total = static_cast<double>(listed_.size() + logs.size());
  const std::size_t with_logs = logs.size();
  for (std::size_t first = 0, next = 1; first < listed_.size(); first = next++) {
    while (next < listed_.size() && RanAgain(listed_[next - 1], listed_[next])) ++next;
    IndexedJob job{listed_[first].row.job, std::span(listed_).subspan(first, next - first)};
    // A reused id's log has been written over.
    if (next == listed_.size() || listed_[next].row.job != job.id) {
      if (auto own = logs.extract(job.id)) job.logs = std::move(own.mapped());
    }
    visit(job, static_cast<double>(first + with_logs - logs.size()) / total);
  }
  std::size_t left = logs.size();
  for (auto& [id, sources] : logs) {
    IndexedJob job{.id = id, .logs = std::move(sources)};
    visit(job, 1 - static_cast<double>(left--) / total);
  }
}

std::vector<Observations> JobIndex::FilesAround(const IndexedJob& job) const {
  if (shared_.empty()) return {};
  std::vector<const SharedFile*> files = of_any_host_;
  std::optional<Interval> life;
  for (const ListedAttempt& attempt : job.attempts) {
    const AttemptRow& row = attempt.row;
    if (row.start) life = Including(Including(life, *row.start), *row.start + row.elapsed);
    for (const HostNumber host : row.hosts) {
      if (const auto own = of_host_.find(host); own != of_host_.end())
        files.insert(files.end(), own->second.begin(), own->second.end());
    }
  }
  // Only the job's own log can say where it ran.
  if (job.attempts.empty()) {
    for (const SharedFile& file : shared_) files.push_back(&file);
  }
  const Interval near = life ? life->Widened(kZoneSpread + 1h) : Interval{};
  std::vector<Observations> around;
  absl::flat_hash_set<const SharedFile*> taken;
  for (const SharedFile* const file : files) {
    const auto hour = std::ranges::lower_bound(file->hours, near.from);
    if (taken.insert(file).second && (file->hours.empty() || (hour != file->hours.end() && *hour <= near.to)))
      around.push_back(file->source.Copy());
  }
  return around;
}

}  // namespace walkdown::inline history
