// A plain file is a transcript of one command with no prompt.
//
//     root@node06:~# nvidia-smi -L
//     GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-5f8e...)
#include "formats/text_reader.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/command_output.h"
#include "formats/line_prefix.h"
#include "formats/log_gap.h"
#include "formats/registry.h"
#include "formats/section.h"

/// @limits Files
/// - At most {kHeldLineBytes bytes} of a line is held in memory. A longer Prometheus answer or progress bar
///   is read in parts. Of any other such line, the first and last {kEndBytes bytes} are read, and one of over
///   {kMaxLineBytes bytes} ends its file. The verdict lists both under "Not read in full".

namespace walkdown::inline formats {
namespace {

// Keeps the start and the end of a line, where a job's errors stand. False if the line has no end in reach.
bool SkipLongLine(ByteStream& stream, char line_end, std::string& ends) {
  constexpr std::size_t kEndBytes = std::size_t{64} << 10U;
  ends = stream.Take(kEndBytes);
  std::string last;
  for (std::size_t skipped = 0; skipped < ByteStream::kMaxLineBytes; skipped += kEndBytes) {
    const std::string_view block = stream.Peek(kEndBytes);
    const std::size_t size = std::min(block.find(line_end), block.size());
    if (size < kEndBytes) {
      ends.append(" ").append(last).append(block.substr(0, size));
      stream.Take(size + 1);
      return true;
    }
    last = stream.Take(kEndBytes);
  }
  return false;
}

// A Prometheus answer is one line however large, and so are all the drawings of a progress bar. Those are
// read in parts. False if the rest of the file cannot be read.
bool ReadLongLine(ByteStream& stream, std::uint32_t number, char line_end, TextReader& reader, Sink& sink) {
  const bool is_answer = kPrometheusQuery.claims(stream.Peek(kHeadBytes));
  const std::string_view seam = is_answer ? "}," : "\r";
  std::optional<std::string_view> rest;
  while (!rest) {
    const std::size_t at = stream.Peek(ByteStream::kHeldLineBytes).rfind(seam);
    if (at == std::string_view::npos) break;
    const std::string_view part = stream.Take(at + seam.size());
    reader.FeedPart(number, part, is_answer ? "" : seam);
    rest = stream.TakeLine(line_end);
    if (!rest && stream.Peek(1).empty()) rest = "";
  }
  std::string ends;
  const bool ended = rest || SkipLongLine(stream, line_end, ends);
  if (!ended) {
    sink.Report(number, "a line is longer than 1 GiB, so the rest of the file was not read");
  } else if (!rest) {
    sink.Report(number, fmt::format("a line is longer than {} MiB, so only its start and its end were read",
                                    ByteStream::kHeldLineBytes >> 20U));
  }
  reader.Feed(number, rest.value_or(ends));
  return ended;
}

}  // namespace

TextReader::TextReader(Sink& sink, char line_end)
    : sink_(sink), output_(std::make_unique<CommandOutput>(sink, "")) {
  if (sink.keeps()) copy_.emplace(sink, line_end);
}

TextReader::~TextReader() = default;

void TextReader::Feed(std::uint32_t number, std::string_view text) {
  if (Read(number, text) && copy_) copy_->EndLine();
}

void TextReader::FeedPart(std::uint32_t number, std::string_view text, std::string_view seam) {
  if (Read(number, text) && copy_) copy_->AddOutput(seam);
}

bool TextReader::Read(std::uint32_t number, std::string_view text) {
  while (text.ends_with('\r')) text.remove_suffix(1);
  if (text.contains('\x1b') || text.contains('\xa0')) {
    plain_ = PlainText(text);
    text = plain_;
  }
  text = redactor_.Redact(text);
  if (text.starts_with(kLogGapMark))
    sink_.Report(number, "the log passed its size limit here, so its middle was left out");
  if (copy_ && copy_->IsFull()) copy_->Settle(output_->recognised());
  const std::optional<Prompt> prompt = ParsePrompt(text);
  const bool fence = IsFence(text);
  if (prompt || fence) {
    EndOutput();
    if (prompt) {
      if (!prompt->device.empty()) prompt_device_ = prompt->device;
      // The prompts that follow may be of a kind that names no host.
      if (std::string target = LoginTarget(prompt->command); !target.empty())
        prompt_device_ = std::move(target);
      if (prompt->command == "exit" || prompt->command == "logout") prompt_device_ = "unknown-remote";
      sink_.SetCommand(prompt->command);
      device_ = RemoteDevice(prompt->command);
      if (device_.empty()) device_ = prompt_device_;
      if (copy_) copy_->StartCommand(text, prompt->command);
    }
    output_ = std::make_unique<CommandOutput>(sink_, device_);
  }
  if (prompt) return false;
  if (copy_) copy_->AddOutput(text);
  // In a chat, a message may start right behind its fence.
  if (!fence || Trim(text).contains(' '))
    output_->Add({.number = number, .text = text.substr(fence ? 3 : 0)});
  return true;
}

void TextReader::EndOutput() {
  output_->Finish();
  if (copy_) copy_->Settle(output_->recognised());
}

void TextReader::Finish() {
  EndOutput();
  if (copy_) copy_->Finish();
  sink_.SortEventsByLine();
}

std::uint32_t ReadText(ByteStream& stream, Sink& sink) {
  if (stream.Peek(3) == "\xef\xbb\xbf") stream.Take(3);
  // A label may hold a carriage return, so one ends a line only in a file with no line feeds.
  const std::string_view head = Trim(stream.Peek(kHeadBytes));
  const bool only_returns = head.contains('\r') && !head.contains('\n') && !head.contains("%|");
  if (!head.empty()) sink.MarkText();
  const char line_end = only_returns ? '\r' : '\n';
  TextReader reader(sink, line_end);
  std::uint32_t number = 0;
  for (bool more = true; more;) {
    if (const std::optional<std::string_view> line = stream.TakeLine(line_end)) {
      reader.Feed(++number, *line);
    } else {
      more = !stream.Peek(1).empty() && ReadLongLine(stream, ++number, line_end, reader, sink);
    }
  }
  reader.Finish();

  if (stream.failure()) {
    // The caller says why.
    if (number > 0) sink.Report(number, "the file ends early here");
  } else if (sink.IsSilent()) {
    sink.Report(0, "the file holds no output");
  }
  return number;
}

}  // namespace walkdown::inline formats
