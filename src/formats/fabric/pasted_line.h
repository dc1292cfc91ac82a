#pragma once

#include <string_view>

#include "base/text.h"

namespace walkdown::inline formats {

// A line of a tool's output without its indentation, a mail's quoting or the number that `grep -n` gave it.
inline std::string_view AsToolPrinted(std::string_view text) {
  text = Trim(text);
  while (text.starts_with('>')) text = Trim(text.substr(1));
  std::size_t digits = 0;
  while (digits < text.size() && IsDigit(text[digits])) ++digits;
  const bool numbered = digits > 0 && digits + 1 < text.size() &&
                        (text[digits] == ':' || text[digits] == '-') &&
                        (IsSpace(text[digits + 1]) || (text[digits + 1] >= 'A' && text[digits + 1] <= 'Z'));
  return numbered ? Trim(text.substr(digits + 1)) : text;
}

// The same words with one space between them, for a quotation.
inline std::string SingleSpaced(std::string_view text) {
  std::string spaced;
  for (const std::string_view word : Words(text)) spaced.append(spaced.empty() ? "" : " ").append(word);
  return spaced;
}

}  // namespace walkdown::inline formats
