// Few launchers announce a restart. It shows as a start-up or as steps after the processes were reported
// gone, or as a new process under a known rank. Steps alone prove little, since a dying process flushes those
// it held back.
#include "resolve/attempts/restarts.h"

#include <algorithm>
#include <map>
#include <set>
#include <variant>

namespace walkdown::inline resolve {
namespace {

// Slurm gives a job 30 s between its SIGTERM and its SIGKILL, and some sites give a few minutes.
constexpr Duration kLongestGrace = 5min;
// The surviving ranks of a job get no further than this.
constexpr int kStepsOfANewAttempt = 3;

struct LogRecord {
  std::uint32_t line = 0;
  std::optional<Time> time;
  std::variant<const StepDetail*, const FailureDetail*, const Reported<Membership>*> said;
};

std::vector<LogRecord> InOrder(const Observations& said, const Clocks& clocks) {
  std::vector<LogRecord> records;
  for (const auto& step : said.steps)
    records.push_back({step.line, clocks.Correct(step.stamp, {}), &step.detail});
  for (const auto& one : said.failures)
    records.push_back({one.line, clocks.Correct(one.stamp, {}), &one.detail});
  for (const auto& one : said.memberships) records.push_back({one.line, clocks.Correct(one.stamp, {}), &one});
  std::ranges::stable_sort(records, {}, &LogRecord::line);
  return records;
}

class RestartFinder {
 public:
  RestartFinder(const Observations& said, std::optional<Time> last_start)
      : said_(said), last_start_(last_start) {
    for (const auto& membership : said.memberships) world_ = std::max(world_, membership.detail.size);
  }

  std::vector<std::uint32_t> Cuts(const std::vector<LogRecord>& records) {
    for (const LogRecord& record : records)
      std::visit([&](const auto* said) { Take(record, *said); }, record.said);
    return std::move(cuts_);
  }

 private:
  using Process = std::pair<std::string_view, std::optional<int>>;

  // What the attempt has shown so far.
  struct Life {
    std::optional<std::int64_t> highest_step;
    std::optional<Time> last_step_time;
    bool failed = false;
    bool gone = false;  // Its launcher or its scheduler has said so.
    std::uint32_t gone_line = 0;
    std::optional<Time> gone_time;
    std::optional<Time> dismissed_time;  // When the scheduler ended it.
    bool dismissed = false;
    bool requeued = false;
    std::optional<std::uint32_t> start_line;  // Of a start-up since it was gone.
    std::optional<std::uint32_t> step_line;   // Of the first step since.
    int steps = 0;
    std::map<int, Process> ranks;
    std::set<Process> processes;
  };

  void Cut(std::uint32_t line) {
    cuts_.push_back(line);
    life_ = {};
  }

  void TakeStart(const LogRecord& record) {
    // A paste may have standard output after standard error.
    const bool dated = record.time && life_.gone_time;
    if (!life_.gone || life_.start_line || (dated && *record.time < *life_.gone_time - 1s)) return;
    life_.start_line = record.line;
    if (dated || life_.requeued) Cut(record.line);
  }

  void Take(const LogRecord& record, const FailureDetail& failure) {
    if (failure.kind == MessageClass::kStart) TakeStart(record);
    if (!failure.IsError()) return;
    if (life_.start_line && !failure.IsTerminal()) {
      Cut(*life_.start_line);
    } else if (life_.dismissed_time && record.time > *life_.dismissed_time + kLongestGrace) {
      Cut(life_.start_line.value_or(life_.gone_line + 1));
    }
    life_.failed = life_.failed || failure.kind != MessageClass::kCleanUp;
    // Another host's launcher may still be tidying up when the next attempt has begun.
    if (!failure.IsTerminal() || !(life_.failed || life_.highest_step || cuts_.empty())) return;
    life_.gone = true;
    life_.gone_time = std::max(life_.gone_time, record.time);
    if (!life_.dismissed || failure.speaker == Speaker::kScheduler || !record.time) NoteLastLine(record);
    if (failure.speaker != Speaker::kScheduler) return;
    life_.dismissed = true;
    if (record.time) life_.dismissed_time = record.time;
    life_.requeued =
        life_.requeued || failure.cause == "job.preempted"_cause || failure.cause == "host.down"_cause;
  }

  // What follows a scheduler's word within a few lines is its aftermath.
  void NoteLastLine(const LogRecord& record) {
    constexpr std::uint32_t kLinesOfAftermath = 3;
    if (!life_.dismissed || record.line <= life_.gone_line + kLinesOfAftermath || record.time)
      life_.gone_line = record.line;
  }

  bool IsOfNewAttempt(const LogRecord& record, const StepDetail& step) {
    const bool fell = !step.counted && step.number < life_.highest_step;
    if (!life_.gone) return fell && life_.failed && record.time;
    if (record.time && record.time <= life_.gone_time) return false;
    if (life_.start_line || fell) return true;
    if (life_.requeued && life_.dismissed_time && life_.dismissed_time < last_start_) return true;
    if (life_.dismissed)
      return record.time && life_.gone_time && *record.time > *life_.gone_time + kLongestGrace;
    if (!life_.step_line) life_.step_line = record.line;
    return ++life_.steps >= kStepsOfANewAttempt;
  }

  void Take(const LogRecord& record, const StepDetail& step) {
    if (record.time && record.time < life_.last_step_time) return;
    if (IsOfNewAttempt(record, step)) Cut(life_.start_line.value_or(life_.step_line.value_or(record.line)));
    life_.highest_step = std::max(life_.highest_step, std::optional(step.number));
    life_.last_step_time = record.time;
  }

  void Take(const LogRecord& record, const Reported<Membership>& membership) {
    const PartRef& ref = said_.ref(membership.subject);
    const Process process{ref.device, ref.pid};
    const bool is_new = !life_.processes.contains(process);
    const bool of_world = membership.detail.size == world_;
    // A restarted container has the same pid as before.
    const bool replaces = of_world && life_.ranks.contains(membership.detail.rank) && (is_new || life_.gone);
    if (replaces && (life_.highest_step || life_.failed || life_.gone)) {
      Cut(life_.start_line.value_or(record.line));
    } else if (is_new) {
      TakeStart(record);
    }
    life_.processes.insert(process);
    if (of_world) life_.ranks.try_emplace(membership.detail.rank, process);
  }

  const Observations& said_;
  std::optional<Time> last_start_;
  int world_ = 0;
  Life life_;
  std::vector<std::uint32_t> cuts_;
};

}  // namespace

std::vector<Stretch> FindRestarts(const Source& source, const Clocks& clocks,
                                  std::optional<Time> last_start) {
  const std::vector<LogRecord> records = InOrder(source.said, clocks);
  std::vector<Stretch> stretches(1);
  for (const std::uint32_t line : RestartFinder(source.said, last_start).Cuts(records)) {
    if (line > stretches.back().first_line) stretches.push_back({line});
  }
  auto stretch = stretches.begin();
  for (const LogRecord& record : records) {
    while (std::next(stretch) != stretches.end() && std::next(stretch)->first_line <= record.line) ++stretch;
    if (record.time) stretch->span = Including(stretch->span, *record.time);
  }
  return stretches;
}

}  // namespace walkdown::inline resolve
