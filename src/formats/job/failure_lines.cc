#include "formats/job/failure_lines.h"

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/bounds.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {
namespace {

constexpr std::size_t kMostRemembered = std::size_t{1} << 20U;
// A terminal is no narrower, so a shorter line was not wrapped.
constexpr std::size_t kNarrowestWrap = 40;
constexpr std::size_t kLongestUnfinished = 600;
// This many answers after an error show that a server outlived it.
constexpr int kProgressAfterError = 4;
constexpr int kSigkill = 9;

// Whether the line only mentions an error: it is a warning, or says that the program goes on.
bool OnlyMentions(const JobLine& line, const std::optional<Tracebacks::Raised>& raised,
                  std::string_view words) {
  static const Pattern kGoesOn(
      R"((?i)\b(?:retry (?:in|after|\d+)|will retry|retrying|will try|falling back|fall back|skipping|ignoring|continuing|reducing|recovering|attempting to recover)\b)");
  const LogLevel level = line.prefix.level;
  // Some programs send all of their standard error to a logger, at INFO.
  if (raised && raised->is_certain) return raised->ignored || level == LogLevel::kWarning;
  const std::string_view before(line.message.begin(), words.begin());
  return level == LogLevel::kInfo || level == LogLevel::kWarning ||
         ContainsAny(before, {"Warning:", "warning:", "WARN", " INFO "}) || kGoesOn.Find(line.message);
}

// Whether a program of a job wrote the line, rather than any tool that cannot connect.
bool LooksLikeJob(const JobLine& line) {
  return line.prefix.NamesWriter() || line.prefix.task || !line.prefix.time.empty() ||
         ContainsAny(line.message, {"what():", "Rank", "NCCL", "nccl", "c10d", "ray", "Ray", "orker", "actor",
                                    "Horovod", "CUDA", "MPI", "gloo"});
}

JobMessage FromException(const Tracebacks::Raised& raised) {
  return {.detail = {.cause = "job.exception"_cause,
                     .strength = raised.doubtful ? Strength::kWeak : Strength::kGeneric,
                     .text = QuoteOf(raised.text, raised.text)}};
}

std::string WithoutDigits(std::string text) {
  std::erase_if(text, IsDigit);
  return text;
}

}  // namespace

std::optional<JobMessage> FailureLines::Classify(const JobLine& line,
                                                 const std::optional<Tracebacks::Raised>& raised,
                                                 bool in_job_log) {
  const std::optional<SignatureMatch> match = JobSignatures().Find(line.message);
  const Signature* row = match ? match->signature : nullptr;
  const std::string_view what = After(line.message, "what():");
  const bool of_site = row != nullptr && !row->rule.empty();
  if (of_site) sink_.NoteRule(row->rule, line.number);
  // An exception says more than a harmless phrase or a runtime's clean-up in its text.
  const bool says_little = row != nullptr && !of_site && row->means.speaker == Speaker::kJob &&
                           row->means.kind >= MessageClass::kCleanUp;
  if (says_little &&
      ((raised && raised->is_certain && match->words.begin() > raised->text.begin()) || !Trim(what).empty()))
    row = nullptr;
  if (row == nullptr) {
    if (raised && !OnlyMentions(line, raised, raised->text)) return FromException(*raised);
    if (Trim(what).empty()) return std::nullopt;
    return JobMessage{.detail = {.cause = "job.crash"_cause,
                                 .strength = Strength::kGeneric,
                                 .text = QuoteOf(what, what),
                                 .predicate = "aborted on an uncaught C++ exception"}};
  }
  if (row->form == Signature::Form::kRoutine) return std::nullopt;
  const std::string_view quoted =
      raised && raised->text.begin() <= match->words.begin() ? raised->text : line.message;
  JobMessage message = Interpret(*match, quoted);
  FailureDetail& detail = message.detail;
  if (!detail.IsError()) return in_job_log ? std::optional(message) : std::nullopt;
  if (detail.speaker != Speaker::kJob) return message;
  if (detail.kind != MessageClass::kOrigin) {
    // PyTorch and Horovod log a lost peer as a warning.
    const bool passing = raised ? raised->ignored : line.prefix.level == LogLevel::kInfo;
    return (passing && !detail.IsTimeout()) || !(in_job_log || raised || LooksLikeJob(line))
               ? std::nullopt
               : std::optional(message);
  }
  if (!OnlyMentions(line, raised, match->words)) return message;
  detail.kind = MessageClass::kHint;
  return row->hint ? std::optional(message) : std::nullopt;
}

bool FailureLines::IsRepeat(const JobMessage& message) {
  const FailureDetail& detail = message.detail;
  std::string what;
  if (const CommError* const comm = detail.comm()) {
    what =
        fmt::format("{} {} {} {} {} {}", comm->group, comm->member.value_or(-1), comm->sequence.value_or(-1),
                    comm->operation, comm->peer, fmt::join(comm->absent, ","));
  } else if (detail.kind != MessageClass::kEcho) {
    what = detail.IsTerminal() ? detail.text : WithoutDigits(detail.text);
  }
  if (said_.size() >= kMostRemembered) said_.clear();
  return !said_
              .insert(absl::HashOf(detail.kind, detail.missing, detail.rank, detail.local_rank, detail.task,
                                   detail.pid, message.host, what))
              .second;
}

void FailureLines::TellMarker(const JobLine& line, JobMessage message) {
  const MessageClass kind = message.detail.kind;
  if (kind == MessageClass::kProgress ? progress_wanted_ == 0 : last_marker_ == kind) return;
  if (kind == MessageClass::kProgress) --progress_wanted_;
  if (kind == MessageClass::kStart) ++told_;
  said_.clear();
  last_marker_ = kind;
  sink_.Add<FailureDetail>({std::move(message.detail), sink_.Ref(WriterOf(line.prefix), line.number),
                            line.prefix.When(), line.number});
}

void FailureLines::Tell(const JobLine& line, JobMessage message) {
  FailureDetail& detail = message.detail;
  if (detail.kind > MessageClass::kHint) {
    TellMarker(line, std::move(message));
    return;
  }
  const LinePrefix& prefix = line.prefix;
  // A launcher's line is about another process than the one that writes it.
  if (detail.speaker == Speaker::kJob) {
    if (!detail.rank)
      detail.rank = prefix.mpi_task && mpi_tasks_are_ranks_ && !prefix.rank && !prefix.local_rank
                        ? prefix.task
                        : prefix.rank;
    if (!detail.local_rank) detail.local_rank = prefix.local_rank;
    if (!detail.pid) detail.pid = prefix.pid;
  }
  if (!detail.task && detail.speaker != Speaker::kScheduler) detail.task = prefix.task;
  if (message.host.empty() && detail.speaker != Speaker::kScheduler) message.host = prefix.host;
  if (message.host == "localhost") message.host.clear();
  for (std::optional<int>* const number : {&detail.local_rank, &detail.task}) {
    if (!IsRank(number->value_or(0))) number->reset();
  }
  if (detail.rank && !IsRank(*detail.rank)) {
    sink_.Report(line.number, fmt::format("no job has a rank {}", *detail.rank));
    detail.rank.reset();
  }
  if (detail.killed() != nullptr && detail.killed()->signal == kSigkill &&
      force_killed_.contains(detail.pid.value_or(0)))
    detail.kind = MessageClass::kCleanUp;
  if (IsRepeat(message)) return;
  if (!message.job.empty()) sink_.SetJob(message.job);
  PartRef subject = WriterOf(prefix);
  if (!message.host.empty()) subject = {.kind = RefKind::kProcess, .device = message.host, .pid = detail.pid};
  if (!message.host.empty() && !message.adapter.empty())
    subject = {.kind = RefKind::kNic, .device = message.host, .name = message.adapter};
  ++told_;
  progress_wanted_ = kProgressAfterError;
  last_marker_.reset();
  const Stamp stamp = message.stamp.base == ClockBase::kNone ? prefix.When() : message.stamp;
  sink_.Add<FailureDetail>(
      {std::move(detail), sink_.Ref(std::move(subject), line.number), stamp, line.number});
}

void FailureLines::TellTableEntry(const JobLine& line) {
  const TorchrunTable::Entry& entry = table_.entry();
  JobMessage message{.detail = {.speaker = Speaker::kLauncher,
                                .text = Excerpt(fmt::format("{}", fmt::join(Words(line.message), " ")), 100),
                                .rank = entry.rank,
                                .local_rank = entry.local_rank,
                                .pid = entry.pid},
                     .host = entry.host,
                     .stamp = entry.time};
  SetExitStatus(entry.status.value_or(0), message.detail);
  // After the first failure, the launcher itself kills those that ignore its SIGTERM.
  if (entry.status == -kSigkill && !entry.first_failure) message.detail.kind = MessageClass::kCleanUp;
  Tell(line, std::move(message));
}

// A terminal wraps a long line, and mpirun spreads one message over two.
bool FailureLines::ReadContinuation(const JobLine& line) {
  if (previous_.text.empty() || line.number != previous_.number + 1 || line.prefix.NamesWriter() ||
      !line.prefix.time.empty() || line.prefix.task != previous_.task)
    return false;
  const std::string_view start = line.message.substr(0, kLongestUnfinished);
  for (const std::string_view joint : {" ", ""}) {
    const std::string text = fmt::format("{}{}{}", previous_.text, joint, start);
    const std::optional<SignatureMatch> match = JobSignatures().Find(text);
    const auto* const seam = std::string_view(text).begin() + previous_.text.size();
    if (!match || match->words.begin() >= seam || match->words.end() <= seam + 1) continue;
    // A pattern may run on over a line that is another message.
    const bool runs_on = JobSignatures().Find(previous_.text).has_value();
    if (runs_on && (!match->signature->means.IsTimeout() || previous_.text.ends_with('.'))) continue;
    const JobLine whole{.number = previous_.number,
                        .prefix = {.task = previous_.task,
                                   .rank = previous_.rank,
                                   .time = previous_.time,
                                   .level = previous_.level},
                        .message = text};
    std::optional<JobMessage> message = Classify(whole, std::nullopt, true);
    if (!message) continue;
    Tell(whole, std::move(*message));
    return true;
  }
  return false;
}

void FailureLines::Remember(const JobLine& line, bool is_error) {
  const std::string_view message = line.message;
  const bool may_go_on = is_error || line.prefix.level == LogLevel::kError ||
                         Mentions(message, {"noticed that", "Process name:"});
  previous_.text.clear();
  if (!may_go_on ||
      (message.size() < kNarrowestWrap && !line.prefixed && !message.starts_with("Process name:")))
    return;
  previous_ = {
      line.number,
      std::string(Trim(message.substr(message.size() - std::min(message.size(), kLongestUnfinished)))),
      line.prefix.task,
      line.prefix.rank,
      std::string(line.prefix.time.substr(0, 40)),
      line.prefix.level};
}

bool FailureLines::Feed(const JobLine& line, bool in_job_log) {
  if (line.prefix.mpi_task && line.prefix.torch_tag && line.prefix.task != line.prefix.rank)
    mpi_tasks_are_ranks_ = false;
  // The frames of a C++ stack.
  if (line.message.starts_with("frame #") || line.message.starts_with("Exception raised from ")) return true;
  if (const TorchrunTable::Row row = table_.Feed(line); row != TorchrunTable::Row::kOther) {
    if (row == TorchrunTable::Row::kCompletesEntry) TellTableEntry(line);
    return true;
  }
  const Tracebacks::Reading reading = tracebacks_.Read(line);
  if (reading.is_frame) return true;
  if (line.message.starts_with("Unable to shutdown process ") && force_killed_.size() < kMostRemembered)
    force_killed_.insert(ParseInt(Before(After(line.message, "process "), " ")).value_or(-1));
  const bool continues = !reading.raised && ReadContinuation(line);
  std::optional<JobMessage> message = Classify(line, reading.raised, in_job_log);
  if (continues && message && message->detail.kind != MessageClass::kOrigin) message.reset();
  Remember(line, message && message->detail.IsError());
  if (!message) return continues;
  FailureDetail& detail = message->detail;
  if (reading.raised && detail.how.index() == 0) detail.how = reading.raised->exception;
  if (reading.raised && !detail.rank) detail.rank = reading.raised->rank;
  if (table_.InEntry(line) && !line.prefix.NamesWriter()) detail.rank = table_.entry().rank;
  Tell(line, std::move(*message));
  return true;
}

void FailureLines::NoteProgress() {
  if (!said_.empty()) said_ = {};
  last_marker_.reset();
}

}  // namespace walkdown::inline formats
