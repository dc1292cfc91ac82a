// A cursor in JSON as Kineto writes it, which no strict parser takes: names may hold bare quotes and control
// characters. It borrows its text, and leaves escapes as they are.
#pragma once

#include <optional>
#include <string_view>

namespace walkdown::inline formats {

class LooseJson {
 public:
  explicit LooseJson(std::string_view text) : text_(text) {}

  std::size_t consumed() const { return at_; }
  // Whether it has looked past the end of its text, so that what it read may be incomplete.
  bool ran_out() const { return ran_out_; }

  // The next character that is no space, or 0 at the end.
  char Peek();
  bool Take(char expected);
  // A string's content, or the letters of a number. Anything nested is skipped, and gives nothing.
  std::string_view Scalar();
  std::optional<double> Number();
  // The next key of an object, up to its value. Empty after the closing brace.
  std::optional<std::string_view> Key();

 private:
  std::string_view String();
  bool EndsString(std::size_t quote);

  std::string_view text_;
  std::size_t at_ = 0;
  bool ran_out_ = false;
};

}  // namespace walkdown::inline formats
