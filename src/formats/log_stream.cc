#include "formats/log_stream.h"

#include <algorithm>

#include "base/redact.h"
#include "base/text.h"
#include "formats/host/kernel_log.h"
#include "formats/job/job_log.h"
#include "formats/line_prefix.h"
#include "formats/registry.h"

namespace walkdown::inline formats {

struct LogStream::Parsers {
  Observations piece;
  Sink sink{piece};
  Redactor redactor;
  std::optional<JobLogParser> job;
  std::vector<std::pair<const TextFormat*, std::unique_ptr<Parser>>> others;

  explicit Parsers(bool of_host) {
    if (!of_host) {
      job.emplace(sink);
      sink.SetSpeaker(Speaker::kJob);
    }
    for (const TextFormat* const format : of_host ? std::vector{&kFabricManagerLog, &kFollowedKernelLog}
                                                  : std::vector{&kNcclInspector, &kNcclTests, &kNcclRas})
      others.emplace_back(format, format->make(sink));
  }

  bool IsTaken(const Result<bool>& taken) {
    if (!taken) sink.Report(taken.error());
    return taken.value_or(true);
  }

  void Feed(std::uint32_t number, std::string_view text) {
    while (text.ends_with('\r')) text.remove_suffix(1);
    const bool dressed = text.contains('\x1b') || text.contains('\xa0');
    const std::string plain = dressed ? PlainText(text) : "";
    const Line line{.number = number, .text = redactor.Redact(dressed ? plain : text)};
    if (job && IsTaken(job->Feed(line))) return;
    const Line bare = WithoutTaskLabel(line);
    for (const auto& [format, parser] : others) {
      if (!IsTaken(parser->Feed(bare))) continue;
      sink.Recognised(format->name);
      return;
    }
  }

  Observations TakePiece() {
    for (auto& [format, parser] : others) {
      parser->Finish();
      if (!format->is_log) parser = format->make(sink);
    }
    return sink.TakePiece();
  }
};

Observations LogStream::Read(const std::string& path, std::span<const LogEntry> entries,
                             std::uint32_t first_line) {
  if (entries.empty()) return {.report = {.path = path}};
  if (!parsers_) parsers_ = std::make_shared<Parsers>(of_host_);
  parsers_->piece.location = parsers_->piece.report.path = path;
  std::vector<const LogEntry*> entry_of_line;
  for (const LogEntry& entry : entries) {
    for (const std::string_view line : Split(entry.text, '\n')) {
      parsers_->Feed(first_line + static_cast<std::uint32_t>(entry_of_line.size()), line);
      entry_of_line.push_back(&entry);
    }
  }
  Observations read = parsers_->TakePiece();
  // Most lines of a log are none of ours, and a piece that holds only those is not damaged.
  if (read.report.formats.empty()) return {.report = {.path = path}};
  const auto date = [&](Stamp& stamp, std::uint32_t line) {
    const LogEntry& entry = *entry_of_line[std::min<std::size_t>(std::max(line, first_line) - first_line,
                                                                 entry_of_line.size() - 1)];
    const std::optional<Time> time =
        entry.time || stamp.base != ClockBase::kNone ? entry.time : entry.observed;
    if (time) stamp = {ClockBase::kHostUtc, *time};
  };
  ForEachKind(
      [&](KindOfRecord kind, auto& records) {
        if (kind.validity != Validity::kMoment) return;
        for (auto& record : records) date(record.stamp, record.line);
      },
      read);
  for (Reported<Membership>& membership : read.memberships) date(membership.stamp, membership.line);
  return read;
}

}  // namespace walkdown::inline formats
