#include "formats/log_stream.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/read_source.h"
#include "formats/stream/splice.h"

namespace walkdown {
namespace {

constexpr std::size_t kMostProcesses = 1 << 15;
constexpr std::size_t kLongestKept = 4096;

// "node06:4411", from " 7: node06:4411:4500 [7] NCCL INFO ...".
std::string_view NcclProcess(std::string_view line) {
  const std::vector<std::string_view> words = Words(Before(line, " NCCL INFO"));
  const std::string_view thread = words.size() < 2 ? "" : words[words.size() - 2];
  return thread.substr(0, thread.rfind(':'));
}

}  // namespace

Observations LogStream::Read(const std::string& path, std::span<const LogEntry> entries,
                             std::uint32_t first_line) {
  if (entries.empty()) return {.report = {.path = path}};
  const std::uint32_t carried = last_step_.empty() ? 0 : 1;
  std::string text = last_step_;
  std::vector<const LogEntry*> entry_of_line(carried, &entries.front());
  std::set<std::string_view> connecting;
  for (const LogEntry& entry : entries) {
    text.append(entry.text).push_back('\n');
    for (const std::string_view line : Split(entry.text, '\n')) {
      entry_of_line.push_back(&entry);
      if (line.contains("loss:") && ContainsAny(line, {"tps:", "wps:"}))
        last_step_ = std::string(line.substr(0, kLongestKept)) + "\n";
      if (line.contains(" via NET/")) connecting.insert(NcclProcess(line));
      if (!line.contains("NCCL INFO NET/IB") || !ContainsAny(line, {"Using [", "Made virtual"})) continue;
      if (nic_lists_.size() >= kMostProcesses) nic_lists_.clear();
      std::string& list = nic_lists_[std::string(NcclProcess(line))];
      if (list.size() + line.size() < kLongestKept) list.append(line).push_back('\n');
    }
  }
  // The parser matches connections with NICs at the end, so the lists may follow them.
  for (const std::string_view process : connecting) {
    if (const auto list = nic_lists_.find(process); list != nic_lists_.end()) text += list->second;
  }
  ByteStream stream = ByteStream::Of(text);
  Observations read = ReadSource(path, stream);
  // Most lines of a log are none of ours, and a piece that holds only those is not damaged.
  if (read.report.formats.empty()) return {.report = {.path = path}};
  const auto renumber = [&](std::uint32_t& line) {
    if (line != 0) line = std::max(line - carried, 1U) + first_line - 1;
  };
  Observations timed = TakeTimed(read);
  ForEachStamp(timed, [&](Stamp& stamp, const std::uint32_t& line) {
    const LogEntry& entry = *entry_of_line[std::clamp<std::size_t>(line, 1, entry_of_line.size()) - 1];
    const std::optional<Time> time =
        entry.time || stamp.base != ClockBase::kNone ? entry.time : entry.observed;
    if (time) stamp = {ClockBase::kHostUtc, *time};
  });
  timed.report = {};
  Splice(std::move(timed), read);
  ForEachStamp(read, [&](Stamp&, std::uint32_t& line) { renumber(line); });
  std::ranges::for_each(read.ref_lines, renumber);
  for (Problem& problem : read.report.problems) renumber(problem.line);
  for (RawSeries& series : read.series) {
    for (LineRun& run : series.lines) renumber(run.line);
  }
  return read;
}

}  // namespace walkdown
