#include "formats/section.h"

#include <algorithm>

#include "base/text.h"
#include "formats/line_prefix.h"
#include "formats/registry.h"
#include "formats/timestamps.h"

namespace walkdown {
namespace {

// A heading, a sentence and a date, with empty lines between them.
constexpr std::size_t kLongestTitle = 6;

const TextFormat* DocumentStarting(std::string_view head) {
  const auto formats = TextFormats();
  const auto found =
      std::ranges::find_if(formats, [&](const TextFormat* f) { return f->claims && f->claims(head); });
  return found == formats.end() ? nullptr : *found;
}

}  // namespace

void Section::Add(const Line& line) {
  if (parsers_.empty()) {
    if (held_.empty() && Trim(line.text).empty()) return;
    head_.append(line.text.substr(0, kHeadBytes)).push_back('\n');
    if (held_.size() < kHeadLines && head_.size() < kHeadBytes) {
      held_.push_back({.number = line.number, .text = std::string(line.text), .task = line.task});
      return;
    }
    Choose();
  }
  Dispatch(line);
}

void Section::Finish() {
  if (parsers_.empty() && !held_.empty()) Choose();
  for (const auto& [format, parser] : parsers_) parser->Finish();
}

void Section::Choose() {
  std::string_view head = head_;
  std::size_t title = 0;
  const TextFormat* document = DocumentStarting(head);
  while (document == nullptr && title < std::min(kLongestTitle, held_.size())) {
    // What opens a bracket is the start of some other document, and no title.
    if (Trim(held_[title].text).ends_with('{') || Trim(held_[title].text).ends_with('[')) break;
    head = After(head, "\n");
    ++title;
    document = DocumentStarting(head);
  }
  if (document == nullptr) title = 0;
  if (title > 0) {
    Start(nullptr);
    for (const HeldLine& line : std::span(held_).first(title)) Dispatch(line.view());
  }
  Start(document);
  for (const HeldLine& line : std::span(held_).subspan(title)) Dispatch(line.view());
  held_.clear();
}

void Section::Start(const TextFormat* document) {
  for (const auto& [format, parser] : parsers_) parser->Finish();
  parsers_.clear();
  is_document_ = document != nullptr;
  for (const TextFormat* const format : TextFormats()) {
    if (is_document_ ? format == document : format->claims == nullptr)
      parsers_.emplace_back(format, format->make(sink_));
  }
}

void Section::Dispatch(const Line& whole) {
  const Line line = is_document_ || whole.task ? whole : WithoutTaskLabel(whole);
  for (const auto& [format, parser] : parsers_) {
    const Result<bool> taken = parser->Feed(line);
    if (taken && !*taken && !is_document_) continue;
    if (!taken) sink_.Report(taken.error());
    if (format != recognised_) sink_.Recognised(format->name);
    recognised_ = format;
    return;
  }
  if (const std::optional<Stamp> now = ParseDateOutput(line.text)) {
    sink_.SetClock(*now);
  } else if (!unknown_ && !Trim(line.text).empty()) {
    unknown_ = HeldLine{.number = line.number, .text = std::string(line.text.substr(0, 100))};
  }
}

}  // namespace walkdown
