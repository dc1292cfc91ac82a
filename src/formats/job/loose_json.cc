#include "formats/job/loose_json.h"

#include <charconv>
#include <cmath>
#include <memory>

#include "base/text.h"

namespace walkdown::inline formats {
namespace {

constexpr bool EndsValue(char c) { return c == ',' || c == '}' || c == ']'; }

}  // namespace

char LooseJson::Peek() {
  while (at_ < text_.size() && IsSpace(text_[at_])) ++at_;
  if (at_ < text_.size()) return text_[at_];
  ran_out_ = true;
  return 0;
}

bool LooseJson::Take(char expected) {
  const bool found = Peek() == expected;
  at_ += found ? 1 : 0;
  return found;
}

// A quote ends a string only where JSON could go on after it.
bool LooseJson::EndsString(std::size_t quote) {
  std::size_t slashes = 0;
  while (text_[quote - 1 - slashes] == '\\') ++slashes;
  if (slashes % 2 == 1) return false;
  at_ = quote + 1;
  const char next = Peek();
  return EndsValue(next) || next == ':';
}

std::string_view LooseJson::String() {
  const std::size_t start = ++at_;
  for (std::size_t i = start; i < text_.size(); ++i) {
    if (text_[i] == '"' && EndsString(i)) return text_.substr(start, i - start);
  }
  at_ = text_.size();
  ran_out_ = true;
  return {};
}

std::string_view LooseJson::Scalar() {
  const char first = Peek();
  if (first == '"') return String();
  if (first != '{' && first != '[') {
    const std::size_t start = at_;
    while (at_ < text_.size() && !EndsValue(text_[at_]) && !IsSpace(text_[at_])) ++at_;
    ran_out_ = ran_out_ || at_ == text_.size();
    return text_.substr(start, at_ - start);
  }
  for (std::size_t depth = 0; at_ < text_.size();) {
    const char next = text_[at_];
    if (next == '"') {
      String();
      continue;
    }
    ++at_;
    if (next == '{' || next == '[') ++depth;
    if ((next == '}' || next == ']') && --depth == 0) return {};
  }
  ran_out_ = true;
  return {};
}

std::optional<double> LooseJson::Number() {
  const std::string_view digits = Scalar();
  double number = 0;
  const auto [stop, failure] =
      std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), number);
  return failure == std::errc{} && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<std::string_view> LooseJson::Key() {
  while (!ran_out_ && !Take('}')) {
    if (Peek() == '"') {
      const std::string_view key = String();
      // What has no colon is the rest of a name with quotes and commas in it.
      if (Take(':')) return key;
    } else if (!ran_out_) {
      ++at_;
    }
  }
  return std::nullopt;
}

}  // namespace walkdown::inline formats
