#include "formats/section.h"

#include <algorithm>

#include "base/text.h"
#include "formats/line_prefix.h"
#include "formats/registry.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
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

FoundDocument FindDocument(std::span<const HeldLine> head) {
  std::string joined;
  std::size_t title = 0;
  while (title < head.size() && Trim(head[title].text).empty()) ++title;
  const std::size_t last = std::min(title + kLongestTitle, head.size());
  for (const HeldLine& line : head.subspan(title)) joined.append(line.text).push_back('\n');
  for (std::string_view rest = joined;; rest = After(rest, "\n"), ++title) {
    if (const TextFormat* const format = DocumentStarting(rest)) return {format, title};
    if (title == last) return {};
    // What opens a bracket is the start of some other document, and no title.
    if (const std::string_view text = Trim(head[title].text); text.starts_with('{') || text == "[") return {};
  }
}

void Section::Add(const Line& line) {
  if (chosen_) {
    Dispatch(line);
    return;
  }
  if (held_.empty() && Trim(line.text).empty()) return;
  held_bytes_ += line.text.size() + 1;
  held_.push_back(
      {.number = line.number, .text = std::string(line.text.substr(0, kHeadBytes)), .task = line.task});
  if (held_.size() > kHeadLines || held_bytes_ >= kHeadBytes) Choose(&line);
}

void Section::Finish() {
  if (!chosen_) Choose(nullptr);
  if (document_.parser) document_.parser->Finish();
  for (const Reader& other : others_) other.parser->Finish();
}

void Section::Choose(const Line* newest) {
  const auto [document, title] = held_.empty() ? FoundDocument() : FindDocument(held_);
  for (std::size_t i = 0; i < held_.size(); ++i) {
    if (document != nullptr && i == title) document_ = {document, document->make(sink_)};
    Dispatch(newest != nullptr && i + 1 == held_.size() ? *newest : held_[i].view());
  }
  held_.clear();
  held_bytes_ = 0;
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
  if (beside_document_(whole)) return;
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
    unknown_ = line.number;
  }
}

}  // namespace walkdown::inline formats
