#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <string_view>

namespace walkdown::inline model {

// The name of a cause, such as "gpu.lost". Any name is one, so a cause that this walkdown does not know keeps
// its name.
class CauseId {
 public:
  static constexpr std::size_t kLongest = 63;

  constexpr CauseId() = default;
  constexpr explicit CauseId(std::string_view name) {
    std::ranges::copy(name.substr(0, kLongest), letters_.begin());
  }

  constexpr std::string_view name() const { return letters_.data(); }
  constexpr bool empty() const { return letters_.front() == '\0'; }

  constexpr bool operator==(const CauseId& other) const { return name() == other.name(); }
  constexpr std::strong_ordering operator<=>(const CauseId& other) const { return name() <=> other.name(); }

 private:
  std::array<char, kLongest + 1> letters_{};
};

constexpr CauseId operator""_cause(const char* name, std::size_t size) { return CauseId({name, size}); }

}  // namespace walkdown::inline model
