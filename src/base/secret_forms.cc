#include "base/secret_forms.h"

#include <algorithm>

#include "base/redact.h"
#include "base/text.h"

namespace walkdown::inline base {
namespace {

// No word of a message is this long and has a digit.
constexpr std::size_t kShortestToken = 20;
// The least that any service asks of a password.
constexpr std::size_t kShortestPassword = 6;

constexpr bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool IsLower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool IsBase64(char c) { return IsAlphanumeric(c) || c == '+' || c == '/' || c == '='; }
constexpr bool IsOfToken(char c) { return IsAlphanumeric(c) || c == '_' || c == '-' || c == '.'; }
constexpr bool IsOfBareValue(char c) { return c > ' ' && c <= '~' && c != '"' && c != '\'' && c != '\\'; }

std::string_view LeadingRun(std::string_view text, bool (*accepts)(char)) {
  return {text.begin(), std::ranges::find_if_not(text, accepts)};
}

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool EndsWithOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.ends_with(word); });
}

// Up to the closing quote. An unclosed one may be an apostrophe, and gives no more than a word.
std::string_view QuotedValue(std::string_view text, std::string_view quote) {
  text.remove_prefix(quote.size());
  // The quote may close a string that ends with the name.
  if (text.empty() || std::string_view(",:]}) ").contains(text.front())) return {};
  for (std::size_t at = 0; at < text.size() && text[at] != '\r'; ++at) {
    if (text.substr(at).starts_with(quote) || text[at] == '"') return text.substr(0, at);
    if (text[at] == '\\') ++at;
  }
  return LeadingRun(text, IsOfBareValue);
}

// Up to a space or the next "name=", without the punctuation of a sentence or a list.
std::string_view BareValue(std::string_view text) {
  std::size_t size = 0;
  for (; size < text.size() && IsOfBareValue(text[size]); ++size) {
    if (!std::string_view(",;&|").contains(text[size])) continue;
    const std::string_view next = text.substr(size + 1);
    if (next.substr(LeadingRun(next, IsOfToken).size()).starts_with('=')) break;
  }
  return text.substr(0, text.substr(0, size).find_last_not_of(",;.)]}") + 1);
}

bool IsSetting(std::string_view value, SecretName name) {
  if (IsOneOf(Lower(value.substr(0, 6)), {"true", "false", "none", "null", "nan", "inf", "yes", "no"}))
    return true;
  // A figure for each token, a time, or the pid and thread behind a host's name.
  if (value.find_first_not_of("0123456789.:,+-eETZ") != std::string_view::npos) return false;
  if (!std::ranges::all_of(value, IsDigit)) return true;
  return value.size() < (name == SecretName::kCertain ? kShortestPassword : kShortestToken);
}

// What follows a name may be the rest of a sentence, and that may be the job's error.
bool IsUnlikeAWord(std::string_view value, SecretName name, bool stands_alone) {
  if (value.ends_with(':') || value.starts_with('-') || value.starts_with('/') ||
      value.contains(kRedacted.substr(0, kRedacted.size() - 1)))
    return false;
  const bool certain = name == SecretName::kCertain;
  if (std::ranges::none_of(value, IsDigit)) return certain && stands_alone;
  return value.size() >= (certain ? kShortestPassword : kShortestToken);
}

}  // namespace

std::optional<SecretName> JudgeName(std::string_view name, std::string_view word, bool in_query) {
  const std::string_view head(name.begin(), word.begin());
  const std::string before = Lower(head.substr(0, head.find_last_not_of("_-.") + 1));
  const std::string after = Lower({word.end(), name.end()});
  const std::string kind = Lower(word);
  const bool variable = std::ranges::none_of(name, IsLower) && head.ends_with('_');
  const bool plain = IsOneOf(kind, {"password", "passwd", "passphrase", "secret", "authorization"});
  // HF_TOKEN_2 and password_in hold one. TOKEN_FILE and secretName say where one is.
  if (!after.empty() &&
      (!(variable || plain) || IsLetter(after.front()) || after.front() == '-' || after.front() == '.' ||
       EndsWithOneOf(after, {"file", "path", "dir", "name", "id", "url", "type", "size", "count", "total"})))
    return std::nullopt;
  if (plain || variable) return SecretName::kCertain;
  if (IsOneOf(kind, {"credential", "credentials", "cookie", "bearer"})) return SecretName::kLikely;
  // These are everyday words too: a key of the rendezvous store, a backward pass.
  const bool qualified = EndsWithOneOf(
      before, {"api", "access", "secret", "private", "auth", "wandb", "license", "account", "client",
               "master", "signing", "encryption", "session", "refresh", "db", "hf", "hub", "security"});
  if (qualified || (in_query && kind != "login")) return SecretName::kCertain;
  if (kind == "token" || (kind == "login" && head.empty())) return SecretName::kLikely;
  return std::nullopt;
}

std::string_view LeadingQuote(std::string_view text) {
  const std::size_t at = text.substr(0, 4).find_first_not_of('\\');
  if (at == std::string_view::npos || (text[at] != '"' && text[at] != '\'')) return text.substr(0, 0);
  return text.substr(0, at + 1);
}

std::string_view SecretValue(std::string_view text, SecretName name, Binding binding) {
  const std::string_view quote = LeadingQuote(text);
  const std::string_view start = text.substr(quote.size());
  for (const std::string_view scheme : {"Bearer ", "bearer ", "Basic ", "Token ", "token "}) {
    if (!start.starts_with(scheme) || binding == Binding::kAdjacent) continue;
    const std::string_view token = start.substr(scheme.size());
    return token.starts_with(kRedacted) ? std::string_view() : BareValue(token);
  }
  if (start.empty() || start.starts_with(kRedacted)) return {};
  const bool assigned = binding == Binding::kAssigned || (binding == Binding::kLabelled && !quote.empty());
  // A list, an object, a placeholder, or a model's <eos>.
  if ((!assigned || name == SecretName::kLikely) && std::string_view("[{(<$*").contains(start.front()))
    return {};
  const auto value_of = [&](std::string_view from) {
    return quote.empty() ? BareValue(from) : QuotedValue(from, quote);
  };
  // A word that proves harmless is searched again for names, so only its start is judged.
  constexpr std::size_t kJudgedBytes = 64;
  const std::string_view value = value_of(assigned ? text : text.substr(0, kJudgedBytes));
  if (value.empty() || IsSetting(value, name)) return {};
  if (assigned) return value;
  const bool last = Trim(start.substr(value.size(), 2)).empty();
  return IsUnlikeAWord(value, name, last && binding == Binding::kLabelled) ? value_of(text)
                                                                           : std::string_view();
}

std::string_view UrlCredentials(std::string_view scheme, std::string_view rest) {
  std::size_t size = 0;
  while (size < rest.size() && IsOfBareValue(rest[size]) && !rest.substr(size).starts_with("://")) ++size;
  const std::string_view address = rest.substr(0, size);
  if (address.starts_with('[')) return {};
  const std::string_view authority = Before(address, "/");
  // A password may hold a slash, and then what stands in the place of the port is no number.
  const std::string_view port = After(authority, ":");
  const bool runs_on = !authority.contains('@') && !port.empty() && !std::ranges::all_of(port, IsDigit);
  const std::size_t at = runs_on ? address.find('@') : authority.rfind('@');
  // An image's digest follows an '@' too.
  if (at == std::string_view::npos || address.substr(at).starts_with("@sha256:")) return {};
  const std::string_view credentials = address.substr(0, at);
  // Over HTTP, a user alone is a token.
  return credentials.contains(':') || EndsWithOneOf(scheme, {"http", "https"}) ? credentials
                                                                               : std::string_view();
}

std::string_view MarkedToken(std::string_view text, std::string_view prefix) {
  const std::string_view rest = text.substr(prefix.size());
  // A webhook's path is its password.
  if (prefix.ends_with('/')) return rest.starts_with(kRedacted) ? std::string_view() : BareValue(rest);
  // An AWS key's id has this many more characters. Names such as hf_hub_download have short words.
  constexpr std::size_t kShortestRun = 16;
  constexpr std::size_t kLongestLead = 64;
  std::size_t run = 0;
  bool random = false;
  for (const char c : LeadingRun(rest.substr(0, kLongestLead), IsOfToken)) {
    run = IsAlphanumeric(c) ? run + 1 : 0;
    random = run > 0 && (random || !IsLower(c));
    if (run < kShortestRun || !random) continue;
    const std::string_view token = LeadingRun(text, IsOfToken);
    return token.substr(0, token.find_last_not_of('.') + 1);
  }
  return {};
}

std::string_view InlineKey(std::string_view rest) {
  const std::string_view body = LeadingRun(rest, [](char c) { return IsBase64(c) || c == '\\' || c == ' '; });
  const std::string_view whole = body.substr(0, body.find_last_not_of('\\') + 1);
  return rest.substr(body.size()).starts_with("-----END") || whole.size() >= 64 ? whole : std::string_view();
}

std::string_view LastBase64Word(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  const std::string_view word(std::find_if_not(line.rbegin(), line.rend(), IsBase64).base(), line.end());
  line.remove_suffix(word.size());
  return line.empty() || IsSpace(line.back()) || line.ends_with(':') ? word : std::string_view();
}

bool IsFullKeyLine(std::string_view word) {
  // PEM wraps at 64 and OpenSSH at 70. Random text has 26 letters of each case there; a path or a hash has
  // not.
  constexpr std::ptrdiff_t kLeastOfEachCase = 10;
  return (word.size() == 64 || word.size() == 70) &&
         std::ranges::count_if(word, IsUpper) >= kLeastOfEachCase &&
         std::ranges::count_if(word, IsLower) >= kLeastOfEachCase;
}

}  // namespace walkdown::inline base
