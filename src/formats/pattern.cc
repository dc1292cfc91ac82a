#include "formats/pattern.h"

#include <re2/re2.h>

#include <algorithm>
#include <cstring>

namespace walkdown::inline formats {

Pattern::Pattern(const char* expression)
    : compiled_(std::make_unique<re2::RE2>(expression, re2::RE2::Latin1)) {}

Pattern::~Pattern() = default;

std::optional<Pattern::Groups> Pattern::Find(std::string_view text) const {
  std::array<re2::StringPiece, std::tuple_size_v<Groups>> pieces;
  const int count = std::min(compiled_->NumberOfCapturingGroups() + 1, static_cast<int>(pieces.size()));
  const re2::StringPiece whole(text.data(), text.size());
  if (!compiled_->Match(whole, 0, text.size(), re2::RE2::UNANCHORED, pieces.data(), count))
    return std::nullopt;
  Groups groups;
  std::ranges::transform(pieces, groups.begin(),
                         [](re2::StringPiece piece) { return std::string_view(piece.data(), piece.size()); });
  return groups;
}

bool Mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  // memmem first builds a table, which one line does not repay.
  constexpr std::size_t kShort = 256;
  return std::ranges::any_of(words, [&](std::string_view word) {
    if (text.size() < kShort) return text.contains(word);
    return memmem(text.data(), text.size(), word.data(), word.size()) != nullptr;
  });
}

}  // namespace walkdown::inline formats
