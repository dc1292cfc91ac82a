#include "formats/job/job_log.h"

#include <algorithm>

#include "base/text.h"
#include "formats/host/kernel_log.h"
#include "formats/tree.h"

/// @limits Files
/// - Of a long line of a job's log, between carriage returns, the first and last {kLongestJobLine bytes} are
///   read.
/// - A line that gives a communicator over {kLargestCommunicator} ranks, or a step or a collective of over a
///   year, is reported and not used.

namespace walkdown::inline formats {
namespace {

// One line may be a whole data set that a job printed. Errors are at its start, or glued to its end.
constexpr std::size_t kLongestJobLine = std::size_t{64} << 10U;

constexpr std::size_t kLongestQuietLine = 2048;

}  // namespace

JobLogParser::JobLogParser(Sink& sink)
    : Parser(sink),
      nccl_(sink,
            [this](const JobLine& warning) {
              recognised_ = true;
              ReadFailure(warning);
            }),
      steps_(sink),
      failures_(sink) {}

bool JobLogParser::ReadFailure(const JobLine& line) {
  const std::uint64_t told = failures_.told();
  const bool taken = failures_.Feed(line, recognised_);
  if (failures_.told() != told) steps_.AllowRestart();
  return taken;
}

Result<bool> JobLogParser::ReadMessage(const JobLine& line) {
  const std::uint64_t told = steps_.told();
  Result<bool> taken = true;
  if (const std::optional<ProgressBar> bar = FindProgressBar(line.message)) {
    steps_.Feed(line, *bar);
    if (steps_.told() != told) failures_.NoteProgress();
    // A bar never ends its line, so the next message is glued to it, and one before it may be too.
    if (bar->title.size() > 40) ReadFailure({line.number, line.prefix, bar->title});
    const JobLine glued =
        PeelPrefixes(line.number, bar->rest, {.task = line.prefix.task, .mpi_task = line.prefix.mpi_task});
    if (!glued.message.empty()) glued_ = glued;
  } else if (!ReadFailure(line)) {
    taken = steps_.Feed(line);
    unread_ = line.message;
    unread_by_steps_ = taken == false;
    if (steps_.told() != told) failures_.NoteProgress();
  }
  if (!taken || *taken) sink().Recognised("job-log");
  return taken;
}

Result<bool> JobLogParser::Read(const JobLine& line) {
  if (line.message.empty()) return false;
  const Result<bool> of_nccl = nccl_.Feed(line);
  if (of_nccl && !*of_nccl) return ReadMessage(line);
  sink().Recognised("nccl-log");
  if (line.message.contains("Error: ") && !line.message.contains("NCCL WARN")) ReadFailure(line);
  return of_nccl;
}

// A carriage return starts another drawing of a bar, or another message.
Result<bool> JobLogParser::ReadText(std::uint32_t number, std::string_view text) {
  Result<bool> taken = false;
  LinePrefix launcher;
  bool labelled = false;
  while (!text.empty()) {
    const std::string_view piece = Before(text, "\r");
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    if (piece.size() > 2 * kLongestJobLine) {
      TRY(ReadText(number, piece.substr(0, kLongestJobLine)));
      taken = ReadText(number, piece.substr(piece.size() - kLongestJobLine));
      continue;
    }
    glued_ = PeelPrefixes(number, piece, launcher);
    if (!glued_->prefix.NamesWriter() && IsOfSystemLog(piece)) continue;
    launcher = {
        .task = glued_->prefix.task, .mpi_task = glued_->prefix.mpi_task, .host = glued_->prefix.host};
    labelled =
        labelled || glued_->prefix.NamesWriter() || (recognised_ && glued_->prefix.level != LogLevel::kNone);
    while (const std::optional<JobLine> line = std::exchange(glued_, std::nullopt)) {
      const Result<bool> read = Read(*line);
      if (taken && (!read || *read)) taken = read;
      recognised_ = recognised_ || !read || *read;
    }
  }
  // No tool's output has a rank's or a logger's prefix, so no other format needs to see the line.
  return taken && labelled ? true : taken;
}

// Docker's and many loggers' lines, and torchrun's error.json.
bool JobLogParser::ReadJson(const Line& line) {
  if (!ContainsAny(line.text, {R"("log":)", R"("message":)", R"("msg":)"})) return false;
  const Result<Tree> tree = ParseJson(std::string(line.text));
  if (!tree) return false;
  const Value root = tree->Root();
  const std::string level = Lower(root["level"].Text() + root["severity"].Text());
  const std::string_view prefix = level.starts_with("warn") ? "WARNING " : "";
  bool taken = false;
  for (const Value field :
       {root["log"], root["message"], root["msg"], root["message"]["extraInfo"]["py_callstack"]}) {
    const std::string text = field.Text();
    for (const std::string_view piece : Split(text, '\n'))
      taken = ReadText(line.number, std::string(prefix).append(piece)).value_or(true) || taken;
  }
  return taken;
}

// A signature may turn on a digit, so each line is still held against them, until its shape is known to fit
// none.
bool JobLogParser::IsQuiet(const Line& line) {
  // Only a large log is worth making a second set of patterns. The logs after it use that set sooner.
  constexpr std::uint32_t kManyRepeats = 1000;
  constexpr std::uint32_t kFewRepeats = 4;
  thread_local bool is_made = false;
  QuietLines::Shape* const shape = quiet_.Find(line.text);
  if (shape == nullptr || !failures_.AtRest(line.number)) return false;
  const std::string_view message = line.text.substr(shape->message_start);
  ++shape->repeats;
  if (shape->repeats == kManyRepeats || (is_made && shape->repeats == kFewRepeats)) {
    shape->may_have_signature = JobSignatures().MayMatchWithOtherDigits(std::string(message));
    is_made = true;
  }
  return (!shape->is_step || steps_.Repeats(message)) &&
         (!shape->may_have_signature || !JobSignatures().MatchesAny(message));
}

void JobLogParser::NoteIfQuiet(const Line& line) {
  const bool is_step = steps_.last_repeat() == line.number;
  if (unread_.empty() || !(is_step || unread_by_steps_) || !failures_.AtRest(line.number + 1) ||
      ContainsAny(line.text, {"\r", "%|", " : "}))
    return;
  quiet_.Remember({static_cast<std::uint32_t>(line.text.size() - unread_.size()), is_step});
}

Result<bool> JobLogParser::Feed(const Line& line) {
  if (line.text.starts_with(R"({"header":)")) return false;  // NCCL Inspector's.
  if (line.text.starts_with(R"({")") && ReadJson(line)) return true;
  if (!recognised_ || line.text.size() > kLongestQuietLine) return ReadText(line.number, line.text);
  if (IsQuiet(line)) return true;
  unread_ = {};
  const Result<bool> taken = ReadText(line.number, line.text);
  if (taken == true) NoteIfQuiet(line);
  return taken;
}

}  // namespace walkdown::inline formats
