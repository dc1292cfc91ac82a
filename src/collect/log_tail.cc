#include "collect/log_tail.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "collect/skimmed_log.h"

/// @limits The agent
/// - It follows {kMostFiles} logs. Where a log is over {kLongestBacklog bytes} ahead, only its error lines
///   and the six lines after each are parsed. The job's verdict lists that stretch under "Not read in full",
///   and `walkdown_agent_skipped_log_bytes_total` counts the other lines.

namespace walkdown::inline collect {
namespace {

constexpr std::size_t kMostFiles = 256;
constexpr std::int64_t kPieceBytes = 128 << 10;
constexpr int kPiecesInAPass = 16;
// Of a longer backlog, only the error lines are parsed. Searching this much takes about a second.
constexpr std::int64_t kLongestBacklog = 32 << 20;
constexpr std::int64_t kSearchedInAPass = 128 << 20;

// "2026-03-02T14:03:10.123456789Z stdout F the text"
std::string_view WithoutRuntimePrefix(std::string_view line) {
  return After(After(After(line, " "), " "), " ");
}

}  // namespace

LogTails::LogTails(const std::string& checkpoint) {
  for (const std::string_view line : Split(checkpoint, '\n')) {
    const std::vector<std::string_view> words = Words(line);
    if (words.size() != 4) continue;
    resumed_[{ParseHex(words[0]).value_or(0), ParseHex(words[1]).value_or(0)}] = {
        ParseInt64(words[2]).value_or(0), static_cast<std::uint32_t>(ParseInt64(words[3]).value_or(1))};
  }
}

Result<bool> LogTails::Follow(TailedLog log) {
  // The path may lead to a pipe or a device, which must not even be opened.
  const Descriptor found(::open(log.path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!found || ::fstat(*found, &status) != 0) return KernelFailure(errno, log.path);
  if (!S_ISREG(status.st_mode) || status.st_uid != log.owner.value_or(status.st_uid)) return false;
  const FileId id{status.st_dev, status.st_ino};
  if (const auto known = tails_.find(id); known != tails_.end()) {
    known->second.named.reset();
    return true;
  }
  if (tails_.size() >= kMostFiles)
    return Failure(ErrorKind::kTooLarge, fmt::format("{} logs are followed already", kMostFiles), log.path);
  const std::string same_file = fmt::format("/proc/self/fd/{}", *found);
  Descriptor file(::open(same_file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return KernelFailure(errno, log.path);
  const auto resumed = resumed_.extract(id);
  const Position start = resumed ? resumed.mapped() : Position{log.from_end ? status.st_size : 0};
  if (log.name.empty()) log.name = log.path;
  LogStream reader(log.writer);
  tails_.emplace(id, Tail{std::move(log), std::move(file), start, std::move(reader)});
  return true;
}

std::int64_t LogTails::Backlog(Tail& tail) {
  const std::int64_t size = ::lseek(*tail.file, 0, SEEK_END);
  if (size >= 0 && size < tail.next.offset) tail.next = {};
  return size - tail.next.offset;
}

std::vector<LogEntry> LogTails::TakeLines(Tail& tail, Time now) {
  std::string text(static_cast<std::size_t>(std::clamp<std::int64_t>(Backlog(tail), 0, kPieceBytes)), '\0');
  text.resize(static_cast<std::size_t>(
      std::max<ssize_t>(::pread(*tail.file, text.data(), text.size(), tail.next.offset), 0)));
  std::size_t end = text.rfind('\n');
  const bool whole = end != std::string::npos;
  if (!whole && std::ssize(text) < kPieceBytes) return {};
  // A progress bar never ends its line, and an error may stand between two of its drawings.
  if (!whole) end = std::min(text.rfind('\r'), text.size());
  std::vector<LogEntry> entries;
  for (const std::string_view line : Split(std::string_view(text).substr(0, end), '\n'))
    entries.push_back(
        {.text = std::string(tail.log.container ? WithoutRuntimePrefix(line) : line), .observed = now});
  if (entries.empty()) entries.push_back({.observed = now});
  tail.next.offset += static_cast<std::int64_t>(std::min(end + 1, text.size()));
  if (whole) tail.next.line += static_cast<std::uint32_t>(entries.size());
  return entries;
}

// What is left waits for the next pass, so no error line is passed over.
void LogTails::Skim(Tail& tail, std::int64_t most_bytes, Time now, const Visitor& visit) {
  SkimmedLog skimmed(tail.log.name, tail.reader);
  for (std::int64_t searched = 0; searched < most_bytes && Backlog(tail) > kLongestBacklog &&
                                  skimmed.parsed_bytes() < kPiecesInAPass * kPieceBytes;
       searched += kPieceBytes) {
    const std::uint32_t first_line = tail.next.line;
    skimmed.Add(TakeLines(tail, now), first_line);
  }
  skipped_bytes_ += static_cast<double>(skimmed.skipped_bytes());
  visit(tail.log, {}, skimmed.Take());
}

void LogTails::Read(CollectorOutput& out, const Visitor& visit) {
  const std::int64_t behind =
      std::ranges::count_if(tails_, [](auto& entry) { return Backlog(entry.second) > kLongestBacklog; });
  for (auto& [id, tail] : tails_) {
    if (behind > 0 && Backlog(tail) > kLongestBacklog) Skim(tail, kSearchedInAPass / behind, out.time, visit);
    int pieces = 0;
    for (; pieces < kPiecesInAPass; ++pieces) {
      const std::uint32_t first_line = tail.next.line;
      const std::vector<LogEntry> entries = TakeLines(tail, out.time);
      if (entries.empty()) break;
      visit(tail.log, entries, tail.reader.Read(tail.log.name, entries, first_line));
    }
    // The log of a job that has ended is read to its end.
    if (!tail.named || pieces == kPiecesInAPass) tail.named = out.time;
  }
  // A file that is named again later, as a pattern may do, must not be read twice.
  std::erase_if(tails_, [&](const auto& entry) {
    if (out.time - *entry.second.named <= 2min) return false;
    if (resumed_.size() >= kMostFiles) resumed_.erase(resumed_.begin());
    resumed_[entry.first] = entry.second.next;
    return true;
  });
  const auto note = [&](const FileId& id, const Position& next) {
    out.checkpoint += fmt::format("{:x} {:x} {} {}\n", id.first, id.second, next.offset, next.line);
  };
  for (const auto& [id, next] : resumed_) note(id, next);
  for (const auto& [id, tail] : tails_) note(id, tail.next);
}

}  // namespace walkdown::inline collect
