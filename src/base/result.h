#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <utility>

namespace walkdown {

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

// `source:line:column: message`, without the parts that are unknown.
std::string ToString(const Error& error);

}  // namespace walkdown
