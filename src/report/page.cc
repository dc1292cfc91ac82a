#include "report/page.h"

#include <fmt/format.h>

#include <array>

#include "base/result.h"
#include "base/text.h"

namespace walkdown::inline report {

Page& Page::Write(std::string_view text, Tone tone) {
  constexpr auto kCodes = std::to_array<std::string_view>({"", "1", "2", "1;31", "1;32", "1;33"});
  text_ += colour_ && tone != Tone::kPlain
               ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(tone)), Printable(text))
               : Printable(text);
  return *this;
}

void Page::Line(std::string_view text, Tone tone) {
  Write(text, tone);
  text_ += '\n';
}

void Page::Heading(std::string_view text) {
  Line();
  Line(text, Tone::kStrong);
}

void Page::Paragraph(std::string_view text, std::size_t indent) {
  constexpr std::size_t kWidth = 100;
  std::string line;
  for (const std::string_view word : Words(text)) {
    if (!line.empty() && line.size() + word.size() >= kWidth) Line(std::exchange(line, {}));
    line += line.empty() ? std::string(indent, ' ') : " ";
    line += word;
  }
  Line(line);
}

void Page::Problems(const SourceReport& source) {
  for (const Problem& problem : source.problems)
    Line("  " + ToString(Error{.source = source.path, .line = problem.line, .message = problem.message}));
}

void Page::Footnotes(const std::vector<SourceReport>& unread, const std::vector<std::string>& notes) {
  if (!unread.empty()) Heading("Not read in full");
  for (const SourceReport& source : unread) Problems(source);
  if (!notes.empty()) Heading("Notes");
  for (const std::string& note : notes) Paragraph(note, 2);
}

std::string HopsText(const std::vector<Hop>& hops, std::string_view separator) {
  std::vector<std::string> parts;
  for (const Hop& hop : hops)
    parts.push_back(hop.basis == Basis::kObserved ? hop.part
                                                  : fmt::format("{} ({})", hop.part, ToString(hop.basis)));
  return Join(parts, separator);
}

std::string PrintableLines(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  Page page(false);
  for (const std::string_view line : Split(text, '\n')) page.Line(line);
  return page.text();
}

}  // namespace walkdown::inline report
