#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>

namespace re2 {
class RE2;
}  // namespace re2

namespace walkdown::inline formats {

// A regular expression over bytes that runs in linear time on any input.
class Pattern {
 public:
  // The whole match, then each group. A group that took no part is empty.
  using Groups = std::array<std::string_view, 9>;

  explicit Pattern(const char* expression);
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern();

  std::optional<Groups> Find(std::string_view text) const;

 private:
  std::unique_ptr<const re2::RE2> compiled_;
};

// Whether the text holds any of `words`. On kilobytes it is several times quicker than a search with a
// pattern or with `contains`, so it screens the heads of files.
bool Mentions(std::string_view text, std::initializer_list<std::string_view> words);

// What follows a match in the text it was found in.
inline std::string_view Rest(std::string_view text, std::string_view match) {
  return text.substr(static_cast<std::size_t>(match.data() - text.data()) + match.size());
}

}  // namespace walkdown::inline formats
