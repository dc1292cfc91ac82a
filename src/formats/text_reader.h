#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/byte_stream.h"
#include "base/redact.h"
#include "formats/parser.h"
#include "formats/text_copy.h"

namespace walkdown::inline formats {

class CommandOutput;

// Reads text a line at a time, and splits a transcript at its shell prompts. No parser sees a secret, since
// each line is redacted first.
class TextReader {
 public:
  TextReader(Sink& sink, char line_end);
  TextReader(const TextReader&) = delete;
  TextReader& operator=(const TextReader&) = delete;
  ~TextReader();

  void Feed(std::uint32_t number, std::string_view text);
  // For a line that is too long to hold: a part of it, up to `seam`. Feed takes the last part.
  void FeedPart(std::uint32_t number, std::string_view text, std::string_view seam);
  void Finish();

 private:
  // False for a prompt.
  bool Read(std::uint32_t number, std::string_view text);
  void EndOutput();

  Sink& sink_;
  std::string prompt_device_;
  std::string device_;
  std::string plain_;
  Redactor redactor_;
  std::optional<TextCopy> copy_;
  std::unique_ptr<CommandOutput> output_;
};

// Returns the number of lines.
std::uint32_t ReadText(ByteStream& stream, Sink& sink);

}  // namespace walkdown::inline formats
