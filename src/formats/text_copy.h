#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/parser.h"

namespace walkdown::inline formats {

// Gives the sink what was read of a text, with every line at its own number. An output in no known format
// becomes empty lines, apart from its dates, and the command that printed it becomes its name.
class TextCopy {
 public:
  TextCopy(Sink& sink, char line_end) : sink_(sink), line_end_(line_end) {}

  // `command` is the end of `line`.
  void StartCommand(std::string_view line, std::string_view command);
  void AddOutput(std::string_view text) { output_ += text; }
  void EndLine() { output_ += line_end_; }
  // Whether so much is held that it is time to settle it.
  bool IsFull() const;
  // Says whether the output that was added since the last call is in a known format.
  void Settle(bool read);
  void Finish();

 private:
  struct Typed {
    std::string line;
    std::string named;  // The prompt and the command's name.
  };

  void Release(bool read);

  Sink& sink_;
  char line_end_;
  std::optional<Typed> typed_;  // Held until some of its output has been read.
  std::string emptied_;         // What follows it.
  std::string output_;
};

}  // namespace walkdown::inline formats
