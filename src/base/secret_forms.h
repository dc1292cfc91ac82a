// How each form of secret is told from the words around it. Every view is a slice of an argument, and an
// empty one means that there is no secret.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace walkdown::inline base {

enum class SecretName : std::uint8_t {
  kCertain,  // HF_TOKEN, password, api_key.
  kLikely,   // token, which is also a unit of text.
};

// Whether a secret goes by `name`, in which `word`, such as "key", was found.
std::optional<SecretName> JudgeName(std::string_view name, std::string_view word, bool in_query);

enum class Binding : std::uint8_t {
  kAssigned,  // name=value
  kLabelled,  // "name: value" and "--name value", which a sentence has too.
  kAdjacent,  // name value
};

// The secret at the start of `text`, without its quotes.
std::string_view SecretValue(std::string_view text, SecretName name, Binding binding);

// The quote that `text` starts with. Inside a JSON string it has backslashes before it.
std::string_view LeadingQuote(std::string_view text);

// The user and the password. `rest` follows the "://".
std::string_view UrlCredentials(std::string_view scheme, std::string_view rest);

// A token that its issuer marks with `prefix`, with which `text` starts.
std::string_view MarkedToken(std::string_view text, std::string_view prefix);

// The body of a private key that stands on one line, as in JSON. `rest` follows "PRIVATE KEY-----".
std::string_view InlineKey(std::string_view rest);

// The last word of the line, if all of it is base64.
std::string_view LastBase64Word(std::string_view line);
bool IsFullKeyLine(std::string_view word);

}  // namespace walkdown::inline base
