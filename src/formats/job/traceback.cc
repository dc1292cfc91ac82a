//     Traceback (most recent call last):
//       File "/code/train.py", line 39, in load
//         return shards[index]
//     IndexError: list index out of range
#include "formats/job/traceback.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {
namespace {

// A frame has a line of code and a line of carets. Since Python 3.13, the code may take several.
constexpr int kLinesOfAFrame = 12;
constexpr std::size_t kMostOpenTracebacks = std::size_t{1} << 17U;

struct NamedException {
  std::string_view type;
  std::string_view text;
  bool starts_line = false;
};

// Any name can be an exception's where a traceback ends. Elsewhere it has to look like one.
std::optional<NamedException> FindException(std::string_view message, bool ends_traceback) {
  static const Pattern kAnyName(
      R"(^((?:\w+\.)+[A-Za-z_]\w*|_?[A-Z][a-z]+[A-Z]\w*|Exception|Empty)(?:: |:?\s*$))");
  static const Pattern kUsualName(
      R"((?:^|[^\w./<'"`=-])((?:[A-Za-z_]\w*\.)*(?:_?[A-Z]\w*Error|(?:[A-Z]\w*)?Exception))(?:\([\w.]*\))?( ?:\s|:?\s*$))");
  if (const auto name = ends_traceback ? kAnyName.Find(message) : std::nullopt)
    return NamedException{(*name)[1], message, true};
  const auto name = Mentions(message, {"Error", "Exception"}) ? kUsualName.Find(message) : std::nullopt;
  if (!name) return std::nullopt;
  const std::string_view before(message.begin(), (*name)[1].begin());
  if (ContainsAny(before, {"raise ", "except ", "class ", "import "}) ||
      (!before.empty() && !(*name)[2].contains(':')))
    return std::nullopt;
  return NamedException{(*name)[1], message.substr(before.size()), before.empty()};
}

}  // namespace

Tracebacks::Open& Tracebacks::Begin(const Writer& writer) {
  if (open_.size() >= kMostOpenTracebacks) open_.clear();
  Open& open = open_[writer];
  open.since_frame = 0;
  return open;
}

bool Tracebacks::ReadFrame(const JobLine& line, const Writer& writer) {
  const std::string_view rest = After(line.message, "File \"");
  const std::string_view path = Before(rest, "\"");
  const std::string_view after = rest.substr(path.size());
  // A paste that lost its line ends has the exception on the same line.
  constexpr std::size_t kLongestFunction = 100;
  if (!after.starts_with("\", line ") || after.size() > kLongestFunction || after.contains("Error: "))
    return false;
  Open& open = Begin(writer);
  if (!open.has_frames && line.number == header_line_ + 1) open.rank = header_rank_;
  open.has_frames = true;
  // Python prints what these raise, and goes on.
  open.ignored = open.ignored || after.ends_with("in _run_finalizers") || after.ends_with("in __del__") ||
                 after.ends_with("in _exitfunc");
  open.in_collective = path.ends_with("distributed_c10d.py");
  const bool own = !Mentions(path, {"-packages/", "/lib/python", "/bin/", "<"});
  if (own || !open.place_is_own) {
    open.place = fmt::format("{}:{}", Excerpt(FileName(path)), Excerpt(Before(after.substr(8), ","), 8));
    open.place_is_own = own;
  }
  return true;
}

bool Tracebacks::ReadHeader(const JobLine& line, const Writer& writer) {
  const std::string_view message = line.message;
  if (message.ends_with("Traceback (most recent call last):")) {
    Open& open = Begin(writer);
    if (!open.announced) open = {};
    header_line_ = line.number;
    header_rank_ = line.prefix.rank;
    return message.starts_with("Traceback");
  }
  const bool chains =
      message.starts_with("During handling of the above") || message.starts_with("The above exception was");
  const bool ignores = message.starts_with("Exception ignored") || message.starts_with("--- Logging error") ||
                       message.starts_with("Error in atexit") ||
                       message.starts_with("Error in sys.excepthook");
  const bool in_thread = message.starts_with("Exception in thread");
  if (!chains && !ignores && !in_thread) return false;
  Open& open = Begin(writer);
  // What follows from an ignored exception is ignored too.
  open = {.in_thread = in_thread || (chains && open.in_thread),
          .ignored = ignores || (chains && open.ignored),
          .chained = chains};
  open.announced = true;
  return true;
}

Tracebacks::Reading Tracebacks::Read(const JobLine& line) {
  const LinePrefix& prefix = line.prefix;
  const Writer writer{prefix.task, prefix.rank, prefix.local_rank, prefix.pid};
  const std::uint32_t before = std::exchange(last_line_, line.number);
  if (ReadFrame(line, writer) || ReadHeader(line, writer)) return {.is_frame = true};
  const auto found = open_.find(writer);
  Open* open = found == open_.end() ? nullptr : &found->second;
  if (open != nullptr && ++open->since_frame > kLinesOfAFrame) {
    open_.erase(found);
    open = nullptr;
  }
  const bool in_traceback = open != nullptr && open->has_frames;
  const std::optional<NamedException> named = FindException(line.message, in_traceback && !line.indented);
  if (!named) last_line_ = before;
  if (!named)
    return {.is_frame = in_traceback && (line.indented || open->since_frame == 1) &&
                        !line.message.starts_with("what()")};
  Raised raised{.exception = {.type = std::string(named->type),
                              .uncaught = prefix.torch_tag && prefix.level == LogLevel::kNone},
                .text = named->text,
                .is_certain = named->starts_line || in_traceback};
  if (open != nullptr && (in_traceback || open->announced)) {
    raised.exception.place = std::exchange(open->place, {});
    raised.exception.chained = open->chained;
    raised.ignored = open->ignored;
    raised.doubtful = open->in_thread || (open->in_collective && named->type == "RuntimeError");
    raised.rank = open->rank;
    open->has_frames = open->announced = false;
  }
  return {.raised = std::move(raised)};
}

}  // namespace walkdown::inline formats
