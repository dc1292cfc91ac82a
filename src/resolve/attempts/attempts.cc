#include "resolve/attempts/attempts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "resolve/attempts/ending.h"
#include "resolve/attempts/restarts.h"

/// @formats A job's log
/// - A new attempt shows as a scheduler's record, an `attempt_N` folder, a GPU container that runs again
///   after it failed, or a pod that was made after another had failed. In the log itself it shows as a new
///   process under a known rank, or as a start-up or steps after the processes were reported gone.

namespace walkdown::inline resolve {
namespace {

// The logs of one attempt begin within this time of each other.
constexpr Duration kStartSpread = 5s;
constexpr std::size_t kMostNumberedAttempts = 10'000;

struct SplitLog {
  Source* source = nullptr;
  std::vector<Stretch> stretches;
  std::optional<std::size_t> numbered;  // By its path.
  std::vector<std::size_t> attempts;    // Of each stretch, from 0.

  std::size_t StretchAt(std::uint32_t line) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(stretches, line, {}, &Stretch::first_line) -
                                    stretches.begin()) -
           1;
  }
};

// torchrun's --log-dir has a folder for each attempt.
std::optional<std::size_t> AttemptInPath(std::string_view path) {
  const std::optional<int> number = ParseInt(Before(After(path, "attempt_"), "/"));
  return number >= 0 && std::cmp_less(*number, kMostNumberedAttempts) ? std::optional<std::size_t>(*number)
                                                                      : std::nullopt;
}

bool IsJobLog(const Observations& said) {
  return !said.steps.empty() || !said.failures.empty() || !said.memberships.empty();
}

using Spans = std::vector<std::optional<Interval>>;

// A log that shows every attempt, or says which one it is of, is counted off. Any other goes by its times.
void Align(std::vector<SplitLog>& logs, Spans& spans) {
  const std::size_t count = spans.size();
  const auto assign = [&](SplitLog& log, std::size_t attempt) {
    if (const std::optional<Interval>& span = log.stretches[log.attempts.size()].span)
      spans[attempt] = Including(Including(spans[attempt], span->from), span->to);
    log.attempts.push_back(attempt);
  };
  for (SplitLog& log : logs) {
    for (std::size_t i = 0; i < log.stretches.size() && (log.numbered || log.stretches.size() == count); ++i)
      assign(log, log.numbered.value_or(i));
  }
  const Spans known = spans;
  for (SplitLog& log : logs) {
    for (std::size_t i = log.attempts.size(); i < log.stretches.size(); ++i) {
      const std::size_t earliest = i == 0 ? 0 : log.attempts.back() + 1;
      std::size_t attempt = count - log.stretches.size() + i;
      const std::optional<Interval>& span = log.stretches[i].span;
      const auto began_later = [&] {
        if (known[attempt]) return known[attempt]->from > span->to + kStartSpread;
        return known[attempt - 1] && known[attempt - 1]->to + kStartSpread >= span->to;
      };
      while (span && attempt > earliest && began_later()) --attempt;
      assign(log, attempt);
    }
  }
}

// The errors of each stretch after which it took no more than a step.
void CollectLastErrors(const SplitLog& log, const Clocks& clocks, Job& job,
                       std::vector<OtherAttempt>& attempts) {
  const Observations& said = log.source->said;
  std::vector<std::array<std::uint32_t, 2>> last_steps(log.stretches.size());
  for (const auto& step : said.steps) {
    auto& [before, last] = last_steps[log.StretchAt(step.line)];
    before = std::exchange(last, step.line);
  }
  for (const auto& [failure, subject, stamp, line] : said.failures) {
    const std::size_t stretch = log.StretchAt(line);
    if (failure.IsError() && (failure.IsTerminal() || line > last_steps[stretch].front()))
      attempts[log.attempts[stretch]].errors.push_back(
          {failure, job.part, clocks.Correct(stamp, {}), log.source->At(line)});
  }
}

void CollectEnding(const JobRecord& record, const Clocks& clocks, const Job& job, OtherAttempt& attempt) {
  for (const auto& [reason, subject, stamp, line] : record.said->detail.reasons) {
    attempt.errors.push_back({reason, job.part, clocks.Correct(stamp, {}), record.source->At(line)});
    attempt.errors.back().is_state = true;
  }
  if (const auto ending = EndingAsFailure(AttemptOf(record, 0, clocks), job.part))
    attempt.errors.push_back(*ending);
}

void KeepAttempt(const SplitLog& log, std::size_t attempt) {
  Source& source = *log.source;
  std::set<RefIndex> left;
  std::set<RefIndex> kept;
  ForEachKind(
      [&](KindOfRecord, auto& records) {
        std::erase_if(records, [&](const auto& record) {
          const PartRef& subject = source.said.ref(record.subject);
          const bool of_job = (subject.kind >= RefKind::kProcess && subject.name.empty()) ||
                              std::is_same_v<decltype(record.detail), FailureDetail>;
          const bool other = of_job && log.attempts[log.StretchAt(record.line)] != attempt;
          (other ? left : kept).insert(record.subject);
          return other;
        });
      },
      source.said);
  for (std::size_t i = 0; i < source.said.refs.size(); ++i) {
    const auto ref = static_cast<RefIndex>(i);
    if (!kept.contains(ref) &&
        (left.contains(ref) || log.attempts[log.StretchAt(source.said.ref_lines[i])] != attempt))
      source.of_other_attempts.insert(ref);
  }
}

// Timings and dumps stand in files of their own, and go by their times.
void KeepLife(Source& source, const Clocks& clocks, const Interval& life) {
  const auto outside = [&](const auto& record) {
    const std::optional<Time> time = clocks.Correct(record.stamp, {});
    return time && !life.Contains(*time);
  };
  std::erase_if(source.said.collectives, outside);
  std::erase_if(source.said.recorders, outside);
  std::erase_if(source.said.work, outside);
}

}  // namespace

Result<std::optional<JobRecord>> ChooseAttempt(std::span<Source> sources, const JobCandidate& candidate,
                                               std::optional<int> wanted, const Clocks& clocks, Job& job) {
  const std::vector<JobRecord> records = candidate.Attempts();
  std::size_t count = std::max<std::size_t>(records.size(), 1);
  const std::optional<Time> last_start =
      records.empty() ? std::nullopt : AttemptOf(records.back(), 0, clocks).start;
  std::vector<SplitLog> logs;
  for (Source& source : sources) {
    if (source.of_another_job || !IsJobLog(source.said)) continue;
    const SplitLog& log = logs.emplace_back(
        SplitLog{&source, FindRestarts(source, clocks, last_start), AttemptInPath(source.said.report.path)});
    count = std::max(count, log.numbered ? *log.numbered + 1 : log.stretches.size());
  }
  if (wanted && (*wanted < 1 || std::cmp_greater(*wanted, count)))
    return Failure(ErrorKind::kUsage, fmt::format("the sources show {} of this job", Count(count, "attempt")),
                   "--attempt");
  const std::size_t chosen = wanted ? static_cast<std::size_t>(*wanted) - 1 : count - 1;
  // The scheduler's newest record is of the last attempt.
  const auto record_of = [&](std::size_t attempt) {
    return attempt + records.size() < count ? std::nullopt
                                            : std::optional(records[attempt + records.size() - count]);
  };
  job.number = static_cast<int>(chosen) + 1;
  if (const std::optional<JobRecord> record = record_of(chosen))
    static_cast<Attempt&>(job) = AttemptOf(*record, job.number, clocks);
  if (count == 1) return record_of(chosen);

  Spans spans(count);
  std::vector<OtherAttempt> attempts(count);
  for (std::size_t i = 0; i < count; ++i) {
    attempts[i].number = static_cast<int>(i) + 1;
    const Attempt scheduled = record_of(i) ? AttemptOf(*record_of(i), 0, clocks) : Attempt();
    if (scheduled.start) spans[i] = Interval{*scheduled.start, scheduled.end.value_or(*scheduled.start)};
  }
  Align(logs, spans);
  for (const SplitLog& log : logs) CollectLastErrors(log, clocks, job, attempts);
  for (std::size_t i = 0; i < count; ++i) {
    if (const std::optional<JobRecord> record = record_of(i))
      CollectEnding(*record, clocks, job, attempts[i]);
    (i == chosen ? job.span : attempts[i].span) = spans[i];
    if (i != chosen) job.other_attempts.push_back(std::move(attempts[i]));
  }
  // One record of the scheduler's may cover several attempts of a launcher.
  if (chosen > 0 && spans[chosen - 1]) job.start = std::max(job.start, std::optional(spans[chosen - 1]->to));
  if (chosen > 0 && !job.start && spans[chosen]) job.start = spans[chosen]->from;
  if (chosen + 1 < count && !job.end && (spans[chosen] || spans[chosen + 1]))
    job.end = spans[chosen + 1] ? spans[chosen + 1]->from : spans[chosen]->to;
  for (const SplitLog& log : logs) KeepAttempt(log, chosen);
  for (Source& source : sources) KeepLife(source, clocks, job.Lifetime());
  return record_of(chosen);
}

}  // namespace walkdown::inline resolve
