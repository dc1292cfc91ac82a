// A plain file is a transcript of one command with no prompt:
//
//     root@node06:~# nvidia-smi -L
//     GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-5f8e...)
//     [ml@node07 ~]$ dmesg -T
#include "formats/text_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/timestamps.h"

namespace walkdown {
namespace {

constexpr std::size_t kHeadLines = 24;
constexpr std::size_t kHeadBytes = 16384;

struct Prompt {
  std::string_view device;
  std::string_view command;
};

std::optional<Prompt> ParsePrompt(std::string_view text) {
  static const Pattern kNamed(
      R"(^(?:\(\S+\) )?\[?[\w.-]+@([\w.-]+)(?::[^\s$#]*| [^\]$#]*\]|\]) ?[$#%](?: (.*))?$)");
  // A bare '#' also starts a comment, so it is a prompt only before a command that we know.
  static const Pattern kBare(
      R"(^(?:\$ |# (?:sudo )?(nvidia-smi|dmesg|journalctl|ethtool|lldpctl|ibdev2netdev|show_gids|scontrol)\b))");
  if (text.starts_with("$ ") || text.starts_with("# ")) {
    if (kBare.Find(text)) return Prompt{.command = text.substr(2)};
  } else if (text.substr(0, 64).contains('@')) {
    if (const auto match = kNamed.Find(text)) return Prompt{.device = (*match)[1], .command = (*match)[2]};
  }
  return std::nullopt;
}

std::string WithoutColours(std::string_view text) {
  std::string plain;
  for (std::size_t at = text.find("\x1b["); at != std::string_view::npos; at = text.find("\x1b[")) {
    plain += text.substr(0, at);
    const std::size_t final_byte = text.find_first_not_of("0123456789;?", at + 2);
    text.remove_prefix(final_byte == std::string_view::npos ? text.size() : final_byte + 1);
  }
  return plain += text;
}

// Text copied from a web page or a chat has no-break spaces.
std::string WithPlainSpaces(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  std::string plain;
  for (; text.contains(kNoBreakSpace); text = After(text, kNoBreakSpace))
    plain.append(Before(text, kNoBreakSpace)).push_back(' ');
  return plain += text;
}

Line WithoutLauncherPrefix(Line line) {
  static const Pattern kLabel(R"(^(?: *(\d+): |\[\d+,(\d+)\]<std(?:out|err)>: ?))");
  if (const auto match = kLabel.Find(line.text)) {
    line.task = ParseInt((*match)[1].empty() ? (*match)[2] : (*match)[1]);
    line.text.remove_prefix((*match)[0].size());
  }
  return line;
}

// The output of one command. Its first lines are held back until its format is known.
class Section {
 public:
  explicit Section(Sink& sink) : sink_(sink) {}

  void Add(const Line& line) {
    if (!parsers_.empty()) {
      Dispatch(line);
      return;
    }
    if (held_.empty() && Trim(line.text).empty()) return;
    if (held_.empty()) first_line_ = line.number;
    head_.append(line.text.substr(0, kHeadBytes)).push_back('\n');
    if (held_.size() < kHeadLines && head_.size() < kHeadBytes) {
      held_.emplace_back(line.text);
      return;
    }
    Choose();
    Dispatch(line);
  }

  void Finish() {
    if (head_.empty()) return;
    if (parsers_.empty()) Choose();
    for (const auto& [format, parser] : parsers_) parser->Finish();
    if (recognised_ != nullptr) return;
    std::string_view first = Before(head_, "\n");
    if (Words(sink_.command()) == std::vector<std::string_view>{"date"}) {
      if (const std::optional<Stamp> now = TakeCalendarTime(first)) {
        sink_.SetClock(*now);
        return;
      }
    }
    sink_.Report(first_line_,
                 sink_.command().empty()
                     ? fmt::format(R"(no known format starts with "{}")", Excerpt(first))
                     : fmt::format("the output of `{}` is in no known format", Excerpt(sink_.command())));
  }

 private:
  void Choose() {
    const auto formats = TextFormats();
    const auto document =
        std::ranges::find_if(formats, [&](const TextFormat* f) { return f->claims && f->claims(head_); });
    is_document_ = document != formats.end();
    for (const TextFormat* const format : formats) {
      if (is_document_ ? format == *document : format->claims == nullptr)
        parsers_.emplace_back(format, format->make(sink_));
    }
    std::uint32_t number = first_line_;
    for (const std::string& text : held_) Dispatch({.number = number++, .text = text});
  }

  void Dispatch(const Line& whole) {
    const Line line = is_document_ ? whole : WithoutLauncherPrefix(whole);
    for (const auto& [format, parser] : parsers_) {
      const Result<bool> taken = parser->Feed(line);
      if (taken && !*taken && !is_document_) continue;
      if (!taken) sink_.Report(taken.error());
      if (format != recognised_) sink_.Recognised(format->name);
      recognised_ = format;
      return;
    }
  }

  Sink& sink_;
  std::string head_;
  std::vector<std::string> held_;
  std::uint32_t first_line_ = 0;
  std::vector<std::pair<const TextFormat*, std::unique_ptr<Parser>>> parsers_;
  bool is_document_ = false;
  const TextFormat* recognised_ = nullptr;
};

}  // namespace

void ReadText(ByteStream& stream, Sink& sink) {
  if (stream.Peek(3) == "\xef\xbb\xbf") stream.Take(3);
  auto section = std::make_unique<Section>(sink);
  std::string plain;
  std::uint32_t number = 0;
  // A label may hold a carriage return, so one ends a line only in a file with no line feeds.
  const std::string_view head = Trim(stream.Peek(kHeadBytes));
  const char terminator = head.contains('\r') && !head.contains('\n') ? '\r' : '\n';
  while (const std::optional<std::string_view> raw = stream.TakeLine(terminator)) {
    std::string_view text = *raw;
    ++number;
    while (text.ends_with('\r')) text.remove_suffix(1);
    if (text.contains('\x1b') || text.contains('\xa0')) {
      plain = WithPlainSpaces(WithoutColours(text));
      text = plain;
    }
    if (const std::optional<Prompt> prompt = ParsePrompt(text)) {
      section->Finish();
      section = std::make_unique<Section>(sink);
      sink.BeginCommand(prompt->device, prompt->command);
    } else if (text.starts_with("```")) {
      section->Finish();
      section = std::make_unique<Section>(sink);
    } else {
      section->Add({.number = number, .text = text});
    }
  }
  section->Finish();
  if (stream.failure()) sink.Report(number, "the file ends early here");
  if (sink.out().report.formats.empty() && sink.out().report.problems.empty())
    sink.Report(0, "the file holds no output");
}

}  // namespace walkdown
