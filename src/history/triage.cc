#include "history/triage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

/// @limits `history`
/// - It diagnoses the last {kMostAttemptsDiagnosed} attempts of a job. Earlier ones get the cause that the
///   last verdict lists for them.

namespace walkdown::inline history {
namespace {

// Each reads the whole log again. Earlier ones get the cause that the last one's verdict lists for them.
constexpr int kMostAttemptsDiagnosed = 20;

std::string ProblemOfLogs(const std::vector<Observations>& logs) {
  for (const Observations& log : logs) {
    const SourceReport& report = log.report;
    if (report.problems.empty() || (report.status == SourceStatus::kUnrecognised && report.is_text)) continue;
    const Problem& first = report.problems.front();
    return ToString(Error{.source = report.path, .line = first.line, .message = first.message});
  }
  return {};
}

class JobTriage {
 public:
  JobTriage(const TriageOptions& options, JobHistory& history, StateResults& by_state, IndexedJob& job)
      : options_(options), history_(history), by_state_(by_state), job_(job) {}

  void Run(const JobIndex& index) {
    std::vector<Observations> sources;
    if (options_.fetch) sources = options_.fetch(job_);
    for (HeldSource* const log : job_.logs) sources.push_back(log->Take());
    problem_ = ProblemOfLogs(sources);
    const auto ended_well = [](const ListedAttempt& one) { return one.row.ending <= Ending::kCompleted; };
    const bool all_well = sources.empty() && std::ranges::all_of(job_.attempts, ended_well);
    if (!all_well) std::ranges::move(index.FilesAround(job_), std::back_inserter(sources));
    const auto has_reasons = [](const ListedAttempt& one) {
      return one.whole && !one.whole->jobs.front().detail.reasons.empty();
    };
    if (!sources.empty() || std::ranges::any_of(job_.attempts, has_reasons)) DiagnoseAll(std::move(sources));
    AddRows();
  }

 private:
  // Each is as the evidence shows it.
  void DiagnoseAll(std::vector<Observations> sources) {
    for (const ListedAttempt& attempt : job_.attempts) sources.push_back(attempt.AsSource(history_));
    // Without its namespace, or the folders of a log that names no job.
    const std::string name(FileName(job_.id));
    for (Observations& source : sources) {
      // Its path or its folder told which job it is of.
      if (!source.job_id.empty() || !JobInLogName(source.report.path).empty()) source.job_id = name;
    }
    ResolveOptions resolve = options_.resolve;
    resolve.job = name;
    const std::optional<Verdict> last = Diagnose(sources, resolve);
    for (int number = last ? last->attempt - 1 : 0; number > 0; --number) {
      resolve.attempt = number;
      if (std::ssize(diagnosed_) < kMostAttemptsDiagnosed && Diagnose(sources, resolve)) continue;
      const auto note = std::ranges::find(last->other_attempts, number, &AttemptNote::number);
      diagnosed_.push_front(
          {.result = std::make_shared<const AttemptResult>(
               note == last->other_attempts.end() ? AttemptResult() : ResultOfNote(*note))});
    }
  }

  static AttemptResult ResultOfNote(const AttemptNote& note) {
    const CauseSpec& spec = CatalogueInUse()[note.cause];
    return {.cause = note.cause,
            .owner = spec.owner,
            .rerun = spec.rerun,
            .part_is = note.cause.empty() ? AttemptResult::PartIs::kNamed : AttemptResult::PartIs::kTheJob,
            .quote = note.quote,
            .source = note.source,
            .troubled = true,
            .died = true};
  }

  std::optional<Verdict> Diagnose(const std::vector<Observations>& sources, const ResolveOptions& resolve) {
    const Result<Evidence> evidence = ResolveSources(sources, resolve);
    if (!evidence) {
      problem_ = evidence.error().message;
      return std::nullopt;
    }
    Diagnosis diagnosis = DiagnoseInFull(*evidence);
    AttemptResult result = ResultOfDiagnosis(diagnosis, *evidence, options_.covers);
    result.problem = problem_;
    AttemptRow row = RowOfEvidence(*evidence, result.host);
    row.result = std::make_shared<const AttemptResult>(std::move(result));
    diagnosed_.push_front(std::move(row));
    return std::move(diagnosis.verdict);
  }

  AttemptRow RowOfEvidence(const Evidence& evidence, const std::string& blamed) {
    AttemptRow row;
    if (!evidence.job) return row;
    const Job& job = *evidence.job;
    std::optional<Interval> life;
    const auto include = [&](const std::optional<Time>& time) {
      life = time ? Including(life, *time) : life;
    };
    include(job.start);
    include(job.end);
    for (const Step& step : evidence.steps) include(step.time);
    for (const ProcessFailure& failure : evidence.failures) include(failure.time);
    if (life) std::tie(row.start, row.elapsed) = std::pair(life->from, life->Length());
    row.ending = job.ending;
    if (!job_.attempts.empty()) return row;
    std::set<std::string> hosts;
    if (!blamed.empty()) hosts.insert(blamed);
    for (const PartIndex host : job.hosts) hosts.insert(evidence.graph[host].name);
    for (const std::string& host : hosts) {
      const std::optional<HostNumber> known = history_.FindHost(host);
      row.hosts.push_back(known ? *known : history_.Host(host));
    }
    std::ranges::sort(row.hosts);
    return row;
  }

  // The scheduler's newest record is of the last attempt.
  void AddRows() {
    const std::size_t listed = job_.attempts.size();
    const std::size_t count = std::max({listed, diagnosed_.size(), std::size_t{1}});
    for (std::size_t i = 0; i < count; ++i) {
      AttemptRow* const seen =
          i + diagnosed_.size() < count ? nullptr : &diagnosed_[i + diagnosed_.size() - count];
      AttemptRow row{.job = job_.id};
      if (i + listed >= count) {
        row = std::move(job_.attempts[i + listed - count].row);
        // A record of a running job need not say when it was taken.
        if (row.running && seen != nullptr && seen->start == row.start)
          row.elapsed = std::max(row.elapsed, seen->elapsed);
      } else if (seen != nullptr) {
        if (listed > 0) row = job_.attempts.front().row;
        if (listed == 0) row.hosts = std::move(seen->hosts);
        if (seen->start) row.start = seen->start;
        std::tie(row.elapsed, row.ending, row.state) = std::tuple(seen->elapsed, seen->ending, "");
        std::tie(row.running, row.within_next) = std::pair(false, listed > 0);
      }
      row.number = static_cast<int>(i) + 1;
      row.result = seen != nullptr ? seen->result : ResultOfState(row);
      if (!row.gpus) row.gpus = row.result->gpus;
      history_.rows.push_back(std::move(row));
    }
  }

  std::shared_ptr<const AttemptResult> ResultOfState(const AttemptRow& row) {
    std::shared_ptr<const AttemptResult> shared = by_state_.Of(row.state, row.hosts.size());
    if (problem_.empty()) return shared;
    AttemptResult own = *shared;
    own.problem = problem_;
    return std::make_shared<const AttemptResult>(std::move(own));
  }

  const TriageOptions& options_;
  JobHistory& history_;
  StateResults& by_state_;
  IndexedJob& job_;
  std::string problem_;
  std::deque<AttemptRow> diagnosed_;
};

}  // namespace

void Triage(JobIndex& index, const TriageOptions& options, JobHistory& history) {
  StateResults by_state;
  index.ForEachJob([&](IndexedJob& job, double done) {
    if (options.progress) options.progress(done);
    const auto is_asked = [&](const ListedAttempt& one) { return one.row.Overlaps(options.window); };
    if (job.attempts.empty() || std::ranges::any_of(job.attempts, is_asked))
      JobTriage(options, history, by_state, job).Run(index);
  });
  KeepWindow(history, options.window);
  if (const auto undated = std::ranges::count_if(
          history.rows, [](const AttemptRow& row) { return !row.start && !row.state.empty(); });
      undated > 0)
    history.notes.push_back(
        fmt::format("No start time could be read for {}, which count in any period. Give sacct's columns "
                    "Start and End, as "
                    "SLURM_TIME_FORMAT=standard prints them.",
                    Count(static_cast<std::size_t>(undated), "attempt")));
}

}  // namespace walkdown::inline history
