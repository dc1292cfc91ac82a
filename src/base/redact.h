// The one place that knows what a secret looks like. docs/inputs.md lists the forms.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace walkdown::inline base {

inline constexpr std::string_view kRedacted = "[redacted]";

// The text with kRedacted in place of each secret. It keeps every line end, leaves JSON valid, takes linear
// time, and changes nothing in its own result.
std::string Redact(std::string_view text);

// The value of a variable or a setting, whose name may mark all of it as a secret.
std::string RedactValue(std::string_view name, std::string_view value);

// Redact for a text that comes in pieces, since a private key and a variable in YAML take several lines.
class Redactor {
 public:
  // `lines` are whole, and the last may lack its end. The result is `lines` itself when they hold no secret,
  // and else is valid until the next call.
  std::string_view Redact(std::string_view lines);

 private:
  // What a secret's name at the end of one line says of the next.
  enum class Follows : std::uint8_t { kNothing, kValueField, kArgument };

  void RedactLine(std::string_view line);
  void RedactKeyLine(std::string_view line);
  void RedactAfterName(std::string_view name, std::string_view word, std::string_view rest, bool in_query);
  void Replace(std::string_view secret, std::string_view quote = {});

  std::string_view unread_;  // What follows the last secret.
  std::string redacted_;
  Follows follows_ = Follows::kNothing;
  std::size_t key_column_ = std::string_view::npos;  // Where the last line held a part of a private key.
};

}  // namespace walkdown::inline base
