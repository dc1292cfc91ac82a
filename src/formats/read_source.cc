#include "formats/read_source.h"

#include <algorithm>

#include "formats/redact.h"
#include "formats/registry.h"
#include "formats/stream/stream.h"
#include "formats/text_reader.h"
#include "formats/utf16.h"

namespace walkdown::inline formats {
namespace {

constexpr std::size_t kMagicBytes = 4096;

// A crash can leave a run of NULs in a log, so a few do not make a file binary.
bool LooksBinary(std::string_view head) {
  const auto control = [](char c) { return c >= 0 && c < '\t'; };
  return static_cast<std::size_t>(std::ranges::count_if(head.substr(0, 256), control)) > 8;
}

void ReadBinary(const BinaryFormat& format, ByteStream& stream, Sink& sink, Observations& read) {
  sink.Recognised(format.name);
  if (format.kept == Kept::kRecords) {
    format.read(stream, sink);
    RedactRecords(read);
    if (!sink.keeps()) return;
    std::string batch = EncodeBatch();
    AppendSource(read, batch);
    sink.Keep(batch);
    return;
  }
  ByteStream keeping([&](std::span<char> buffer) -> Result<std::size_t> {
    const std::string_view bytes = stream.Take(buffer.size());
    sink.Keep(bytes);
    return bytes.copy(buffer.data(), buffer.size());
  });
  format.read(sink.keeps() && format.kept == Kept::kBytes ? keeping : stream, sink);
}

// Returns the number of lines, or 0 for what has none.
std::uint32_t Read(ByteStream& stream, Sink& sink, Observations& read) {
  std::uint32_t lines = 0;
  const std::string_view head = stream.Peek(kMagicBytes);
  for (const BinaryFormat* const format : BinaryFormats()) {
    if (!format->claims(head)) continue;
    ReadBinary(*format, stream, sink, read);
    return 0;
  }
  if (head.empty()) {
    if (!stream.failure()) sink.Report(0, "the file is empty");
  } else if (const std::optional<std::endian> order = Utf16Order(head)) {
    ByteStream text = DecodeUtf16(stream, *order);
    lines = ReadText(text, sink);
    if (text.failure()) sink.Report(*text.failure());
  } else if (LooksBinary(head)) {
    sink.Report(0, "binary data in no known format");
  } else {
    lines = ReadText(stream, sink);
  }
  return lines;
}

}  // namespace

Observations ReadSource(std::string path, ByteStream& stream, KeepBytes keep, TakeJobs take_jobs) {
  Observations observations;
  observations.location = path;
  observations.report.path = std::move(path);
  Sink sink(observations, std::move(keep), std::move(take_jobs));
  const std::uint32_t lines = Read(stream, sink, observations);
  // A damaged last line is a cut. A job's log is often copied while it is being written.
  SourceReport& report = observations.report;
  report.cut_short |= lines > 0 && !report.formats.empty() && observations.steps.empty() &&
                      std::ranges::count(report.problems, lines, &Problem::line) > 0;
  if (const std::optional<Error>& failure = stream.failure()) {
    sink.Report(*failure);
    observations.report.cut_short = true;
    if (observations.report.formats.empty()) observations.report.status = SourceStatus::kRefused;
  }
  sink.Finish();
  return observations;
}

}  // namespace walkdown::inline formats
