#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/observations/records.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline report {

enum class Tone : std::uint8_t { kPlain, kStrong, kFaint, kBad, kGood, kDoubtful };

// Text for a terminal. Everything passes through here and is made printable, so only a Tone can emit an
// escape.
class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  Page& Write(std::string_view text, Tone tone = Tone::kPlain);
  void Line(std::string_view text = {}, Tone tone = Tone::kPlain);
  // After an empty line.
  void Heading(std::string_view text);
  // Breaks between words, and indents every line.
  void Paragraph(std::string_view text, std::size_t indent);
  // "  path:line: message", for each problem.
  void Problems(const SourceReport& source);

  // What was not read in full, and the notes, under their headings.
  void Footnotes(const std::vector<SourceReport>& unread, const std::vector<std::string>& notes);

  const std::string& text() const { return text_; }

 private:
  bool colour_;
  std::string text_;
};

// Another program's lines, each made printable.
std::string PrintableLines(std::string_view text);

// The parts, each with its basis unless it was observed.
std::string HopsText(const std::vector<Hop>& hops, std::string_view separator);

}  // namespace walkdown::inline report
