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
  if (!chosen_) {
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
  if (!chosen_) Choose();
  if (document_.parser) document_.parser->Finish();
  for (const Reader& other : others_) other.parser->Finish();
}

void Section::Choose() {
  std::string_view head = head_;
  std::size_t title = 0;
  const TextFormat* document = DocumentStarting(head);
  while (document == nullptr && title < std::min(kLongestTitle, held_.size())) {
    // What opens a bracket is the start of some other document, and no title.
    if (const std::string_view text = Trim(held_[title].text); text.starts_with('{') || text == "[") break;
    head = After(head, "\n");
    ++title;
    document = DocumentStarting(head);
  }
  for (const HeldLine& line : std::span(held_).first(title)) Dispatch(line.view());
  if (document != nullptr) document_ = {document, document->make(sink_)};
  for (const HeldLine& line : std::span(held_).subspan(title)) Dispatch(line.view());
  held_.clear();
  chosen_ = true;
}

void Section::Note(const TextFormat* format, const Result<bool>& taken) {
  if (!taken) sink_.Report(taken.error());
  if (format != recognised_) sink_.Recognised(format->name);
  recognised_ = format;
}

// A job's script may print a table or some JSON, and then its log. So what a document cannot use goes on to
// the formats that share files.
void Section::Dispatch(const Line& whole) {
  const Result<bool> own = document_.parser ? document_.parser->Feed(whole) : false;
  if (own && *own) {
    Note(document_.format, own);
    return;
  }
  if (others_.empty()) {
    for (const TextFormat* const format : TextFormats()) {
      if (format->claims == nullptr) others_.push_back({format, format->make(sink_)});
    }
  }
  const Line line = whole.task ? whole : WithoutTaskLabel(whole);
  for (const auto& [format, parser] : others_) {
    const Result<bool> taken = parser->Feed(line);
    if (taken && !*taken) continue;
    Note(format, taken);
    return;
  }
  if (const std::optional<Stamp> now = ParseDateOutput(line.text)) {
    sink_.SetClock(*now);
  } else if (!own) {
    Note(document_.format, own);
  } else if (!unknown_ && !Trim(line.text).empty()) {
    unknown_ = HeldLine{.number = line.number, .text = std::string(line.text.substr(0, 100))};
  }
}

}  // namespace walkdown
