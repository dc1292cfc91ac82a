#include "runs/record/capped_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/log_gap.h"

namespace walkdown::inline runs {
namespace {

// A verdict quotes less than this of any line.
constexpr std::size_t kLongestKeptLine = 4096;

// The size of the first line, with its end. A progress bar ends each drawing with a carriage return.
std::size_t FirstLineSize(std::string_view text) {
  const auto* const end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view rest(end, text.end());
  return text.size() - rest.size() + (rest.starts_with("\r\n") ? 2 : rest.substr(0, 1).size());
}

}  // namespace

void CappedLog::Add(std::string_view lines) {
  if (head_bytes_ < caps_.head_bytes && !lines.empty()) {
    const std::size_t room = std::min(caps_.head_bytes - head_bytes_, lines.size()) - 1;
    const std::string_view head = lines.substr(0, room + FirstLineSize(lines.substr(room)));
    write_(head);
    head_bytes_ += head.size();
    head_ends_line_ = head.ends_with('\n');
    lines.remove_prefix(head.size());
  }
  tail_ += lines;
  if (tail_.size() > 2 * caps_.tail_bytes) ShortenTail();
}

// One error that repeats without end must leave room for the others.
bool CappedLog::Keeps(std::string_view line) {
  if (!TellsOfError(line)) return false;
  std::string shape(line.substr(0, kLongestKeptLine));
  std::erase_if(shape, IsDigit);
  const bool room = error_bytes_ < caps_.error_bytes;
  const bool is_new = room && error_shapes_.insert(std::hash<std::string>()(shape)).second;
  if (is_new || error_bytes_ < caps_.error_bytes / 2) return true;
  ++errors_left_out_;
  return false;
}

// The error lines are written at once, so that they outlast a `kill -9`.
void CappedLog::ShortenTail() {
  std::string kept;
  if (!std::exchange(in_gap_, true))
    kept = fmt::format("{}{}, except for its error lines]\n", head_ends_line_ ? "" : "\n", kLogGapMark);
  std::string_view rest = tail_;
  while (rest.size() > caps_.tail_bytes) {
    const std::string_view whole = rest.substr(0, FirstLineSize(rest));
    rest.remove_prefix(whole.size());
    const std::string_view line = whole.substr(0, whole.find_last_not_of("\r\n") + 1);
    if (!Keeps(line)) {
      ++lines_left_out_;
      continue;
    }
    // An error stands at the start of a long line, or is glued to its end.
    const std::size_t before = kept.size();
    if (line.size() > 2 * kLongestKeptLine) {
      kept += fmt::format("{}\r{}\n", line.substr(0, kLongestKeptLine),
                          line.substr(line.size() - kLongestKeptLine));
    } else {
      kept.append(line).push_back('\n');
    }
    error_bytes_ += kept.size() - before;
  }
  write_(kept);
  tail_.erase(0, tail_.size() - rest.size());
}

void CappedLog::Finish() {
  if (std::exchange(in_gap_, false))
    write_(fmt::format("[walkdown: the gap ends here; it took {}, {} of them about errors]\n",
                       Count(lines_left_out_, "line"), errors_left_out_));
  write_(std::exchange(tail_, {}));
}

}  // namespace walkdown::inline runs
