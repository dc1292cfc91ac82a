#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <type_traits>
#include <utility>

namespace walkdown::inline base {

enum class ErrorKind : std::uint8_t {
  kMalformed,
  kTruncated,
  kUnreadable,
  kUsage,
  kNotFound,
  kTooLarge,     // Beyond a stated limit: another try would fail too.
  kUnavailable,  // A full disk or a full queue: another try may succeed.
  kDenied,       // A more privileged user could do it.
};

struct Error {
  ErrorKind kind = ErrorKind::kMalformed;
  std::string source;        // A path or a flag. Empty when the caller knows it.
  std::uint32_t line = 0;    // From 1; 0 when the input has no lines.
  std::uint32_t column = 0;  // From 1; 0 when the whole line is meant.
  std::string message;
};

template <typename T>
using Result = std::expected<T, Error>;

inline std::unexpected<Error> Failure(ErrorKind kind, std::string message, std::string source = {}) {
  return std::unexpected(Error{.kind = kind, .source = std::move(source), .message = std::move(message)});
}

// Whether it succeeded, without its value.
template <typename T>
Result<void> StatusOf(const Result<T>& result) {
  if (result) return {};
  return std::unexpected(result.error());
}

// What `next` returns, or the error of `earlier` without calling it. g++ 12 lacks `expected::and_then`.
template <typename T, typename Next>
std::invoke_result_t<Next> IfOk(const Result<T>& earlier, const Next& next) {
  if (earlier) return next();
  return std::unexpected(earlier.error());
}

// `source:line:column: message`, without the parts that are unknown.
std::string ToString(const Error& error);

}  // namespace walkdown::inline base

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and declarations.
#define WALKDOWN_JOIN_TOKENS(a, b) a##b
#define WALKDOWN_NAME_OF_LINE(line) WALKDOWN_JOIN_TOKENS(result_of_line_, line)
#define WALKDOWN_TRY(name, ...)                                                        \
  do {                                                                                 \
    if (const auto& name = (__VA_ARGS__); !name) return std::unexpected(name.error()); \
  } while (false)
#define WALKDOWN_TRY_ASSIGN(name, target, ...)                \
  auto name = (__VA_ARGS__);                                  \
  if (!name) return std::unexpected(std::move(name).error()); \
  target = *std::move(name)
// NOLINTEND(bugprone-macro-parentheses)

// Returns the error of a Result from the enclosing function.
#define TRY(...) WALKDOWN_TRY(WALKDOWN_NAME_OF_LINE(__LINE__), __VA_ARGS__)
// The same, and otherwise gives its value to `target`, which may be a declaration. It is several statements.
#define TRY_ASSIGN(target, ...) WALKDOWN_TRY_ASSIGN(WALKDOWN_NAME_OF_LINE(__LINE__), target, __VA_ARGS__)
