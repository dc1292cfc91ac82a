#include "collect/skimmed_log.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/log_gap.h"
#include "formats/stream/splice.h"

namespace walkdown::inline collect {
namespace {

// A frame of a traceback has a line of source and one of carets, and torchrun's table five under a heading.
constexpr int kLinesAfterAnError = 6;

}  // namespace

void SkimmedLog::Add(std::span<const LogEntry> entries, std::uint32_t first_line) {
  std::uint32_t start = 0;  // Of the lines that are kept, and not yet parsed.
  const auto parse_up_to = [&](std::uint32_t end) {
    if (end > start)
      Splice(reader_.Read(said_.report.path, entries.subspan(start, end - start), first_line + start), said_);
    start = end + 1;
  };
  for (std::uint32_t i = 0; i < entries.size(); ++i) {
    const std::string& text = entries[i].text;
    // NCCL's first lines place the ranks.
    lines_of_error_ = TellsOfError(text) || text.contains("Init COMPLETE") ? 1 + kLinesAfterAnError
                                                                           : std::max(lines_of_error_ - 1, 0);
    (lines_of_error_ > 0 ? parsed_bytes_ : skipped_bytes_) += std::ssize(text) + 1;
    if (lines_of_error_ > 0) continue;
    parse_up_to(i);
    last_skipped_ = first_line + i;
    if (first_skipped_ == 0) first_skipped_ = last_skipped_;
  }
  parse_up_to(static_cast<std::uint32_t>(entries.size()));
}

Observations SkimmedLog::Take() {
  said_.location = said_.report.path;
  if (skipped_bytes_ == 0) return std::move(said_);
  if (said_.report.formats.empty()) said_.report.formats = {"agent"};
  said_.report.status = SourceStatus::kPartial;
  said_.report.problems.push_back(
      {first_skipped_,
       fmt::format("only the error lines were read from here to line {}, since the log grew faster "
                   "than the agent reads; {} bytes were not read",
                   last_skipped_, skipped_bytes_)});
  return std::move(said_);
}

}  // namespace walkdown::inline collect
