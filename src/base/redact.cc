#include "base/redact.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/secret_forms.h"
#include "base/text.h"

/// @formats Secrets
/// These are redacted:
///
/// - The value of a name that ends in password, passphrase, secret, token, credential, cookie or
///   authorization. Examples are `rd.iscsi.password=X`, `"hub_token": "X"`, `--token X`, `Authorization:
///   Bearer X`, `NCCL_X_TOKEN set by environment to X`, and a Kubernetes `name` and `value`.
/// - The same for key, pass, pwd, auth and signature, in a variable, in a URL's query, or behind a word such
///   as api, access or private. Examples are `WANDB_KEY=X`, `DB_PASS=X`, `--api-key X` and `?sig=X`.
/// - The user and password of a URL.
/// - A token with the prefix of Hugging Face, GitHub, GitLab, OpenAI, Slack, AWS, Google, NGC or W&B, a host
///   token of walkdown, a JSON web token, and the path of a Slack or Discord webhook.
/// - The body of a PEM or OpenSSH private key, on one line or on several.
///
/// Figures and sentences stay, as in `ms/token: 1.25` and `cannot read the secret: No space left on device`.

namespace walkdown::inline base {
namespace {

constexpr std::string_view kUrlSign = "://";
constexpr std::string_view kKeySign = "PRIVATE KEY-----";
// Parts of a secret's name, in any case. Each comes before those that it starts with.
constexpr auto kNameSigns = std::to_array<std::string_view>(
    {"password", "passwd", "passphrase", "pass", "pwd", "secret", "token", "key", "authorization", "auth",
     "credentials", "credential", "cookie", "bearer", "signature", "sig", "login"});
// How tokens start: Hugging Face, GitHub, GitLab, OpenAI and others, Slack, AWS, Google, NGC, W&B, our
// hosts', and a JWT.
constexpr auto kTokenSigns = std::to_array<std::string_view>({"hf_",
                                                              "ghp_",
                                                              "gho_",
                                                              "ghs_",
                                                              "ghu_",
                                                              "ghr_",
                                                              "github_pat_",
                                                              "glpat-",
                                                              "glcbt-",
                                                              "sk-",
                                                              "xoxb-",
                                                              "xoxp-",
                                                              "AKIA",
                                                              "ASIA",
                                                              "AIza",
                                                              "nvapi-",
                                                              "wandb_v1_",
                                                              "wdhost_",
                                                              "eyJ",
                                                              "hooks.slack.com/services/",
                                                              "discord.com/api/webhooks/"});

// Every line of every log comes through here, so a hash of three letters rules out nearly all places.
constexpr unsigned kSignHashBits = 14;

// Of the three low bytes, in either case.
constexpr std::size_t SignHash(std::uint64_t bytes) {
  return ((static_cast<std::uint32_t>(bytes) | 0x202020U) * 0x9e377900U) >> (32U - kSignHashBits);
}

constexpr std::uint64_t FirstThree(std::string_view text) {
  const auto byte = [&](std::size_t at) { return std::uint64_t{static_cast<unsigned char>(text[at])}; };
  return byte(0) | (byte(1) << 8U) | (byte(2) << 16U);
}

constexpr auto kMayBeSign = [] {
  std::array<bool, std::size_t{1} << kSignHashBits> table{};
  const auto add = [&](std::string_view sign) { table[SignHash(FirstThree(sign))] = true; };
  add(kUrlSign);
  add(kKeySign);
  std::ranges::for_each(kNameSigns, add);
  std::ranges::for_each(kTokenSigns, add);
  return table;
}();

// Whether a sign may start in the first six of these eight bytes.
bool MayHoldSign(const char* eight) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, eight, sizeof bytes);
  const auto at = [&](unsigned place) { return unsigned{kMayBeSign[SignHash(bytes >> (8 * place))]}; };
  // Metrics are mostly figures. Among those, only a URL's sign can start, right behind its scheme.
  if ((bytes & 0x4040404040404040U) == 0) return (at(0) | at(1)) != 0;
  return (at(0) | at(1) | at(2) | at(3) | at(4) | at(5)) != 0;
}

// The first place from `at` on where a sign may start, or the end of the line.
std::size_t NextSign(std::string_view line, std::size_t at) {
  while (at + 8 <= line.size() && !MayHoldSign(&line[at])) at += 6;
  for (; at + 3 <= line.size(); ++at) {
    if (kMayBeSign[SignHash(FirstThree({&line[at], 3}))]) return at;
  }
  return line.size();
}

constexpr bool IsOfName(char c) { return IsAlphanumeric(c) || c == '_' || c == '-' || c == '.'; }

std::string_view NameSignAt(std::string_view text) {
  for (const std::string_view sign : kNameSigns) {
    if ((text.front() | ' ') == sign.front() && text.size() >= sign.size() &&
        ::strncasecmp(text.begin(), sign.begin(), sign.size()) == 0)
      return text.substr(0, sign.size());
  }
  return {};
}

// The name that `word` is part of, as far as a name may reach.
std::string_view NameAround(std::string_view line, std::string_view word) {
  constexpr std::ptrdiff_t kLongestHead = 64;
  constexpr std::ptrdiff_t kLongestTail = 24;
  const char* begin = word.begin();
  while (begin != line.begin() && word.begin() - begin < kLongestHead && IsOfName(begin[-1])) --begin;
  const char* end = word.end();
  while (end != line.end() && end - word.end() < kLongestTail && IsOfName(*end)) ++end;
  return {begin, end};
}

std::string_view WithoutLeading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// Of `"value": "x"` or `value: x`, which follows a variable's name in Kubernetes.
std::string_view ValueField(std::string_view text) {
  constexpr std::string_view kField = "value";
  text = WithoutLeading(text, " \\\"'");
  if (!text.starts_with(kField)) return {};
  text = WithoutLeading(text.substr(kField.size()), "\\\"'");
  if (!text.starts_with(':')) return {};
  return SecretValue(WithoutLeading(text.substr(1), " "), SecretName::kCertain, Binding::kAssigned);
}

// Of the item that follows a flag in a list of arguments.
std::string_view QuotedArgument(std::string_view text) {
  text = WithoutLeading(text, " ");
  const std::string_view value =
      LeadingQuote(text).empty() ? "" : SecretValue(text, SecretName::kCertain, Binding::kAssigned);
  return value.starts_with("--") ? std::string_view() : value;
}

// What stands between a name and its value. It leaves `rest` at the value.
std::optional<Binding> TakeBinding(std::string_view& rest, SecretName name, bool is_flag) {
  constexpr std::string_view kOfNccl = " set by environment to ";
  const std::string_view whole = rest;
  if (rest.starts_with(kOfNccl) || (rest.starts_with('=') && !rest.starts_with("= "))) {
    rest.remove_prefix(rest.starts_with('=') ? 1 : kOfNccl.size());
    return Binding::kAssigned;
  }
  // Megatron lists its arguments with dots between.
  rest = WithoutLeading(rest, " \t.");
  const std::string_view gap = whole.substr(0, whole.size() - rest.size());
  if (!rest.starts_with(':') && !rest.starts_with('=')) {
    if (gap.empty()) return std::nullopt;
    return is_flag || gap.contains("..") ? Binding::kLabelled : Binding::kAdjacent;
  }
  // A host's name has a colon behind it too, in a prompt or before a pid.
  const bool tight =
      gap.empty() && rest.size() > 1 && IsAlphanumeric(rest[1]) && name == SecretName::kCertain;
  rest = WithoutLeading(rest.substr(1), " \t");
  return tight ? Binding::kAssigned : Binding::kLabelled;
}

}  // namespace

void Redactor::Replace(std::string_view secret, std::string_view quote) {
  if (secret.empty() || secret.begin() < unread_.begin()) return;
  redacted_.append(unread_.begin(), secret.begin()).append(quote).append(kRedacted).append(quote);
  unread_ = {secret.end(), unread_.end()};
}

void Redactor::RedactAfterName(std::string_view name, std::string_view word, std::string_view rest,
                               bool in_query) {
  const std::optional<SecretName> kind = JudgeName(name, word, in_query);
  if (!kind) return;
  const bool is_flag = name.starts_with("--");
  const std::string_view quote = LeadingQuote(rest);
  rest.remove_prefix(quote.size());
  if (rest.empty() || rest == "\r" || (!quote.empty() && rest.starts_with(','))) {
    rest = WithoutLeading(rest, ", \r");
    if (rest.empty()) follows_ = is_flag ? Follows::kArgument : Follows::kValueField;
    Replace(is_flag ? QuotedArgument(rest) : ValueField(rest));
    return;
  }
  // As in os.environ["HF_TOKEN"] = "x".
  if (!quote.empty() && rest.starts_with(']')) rest.remove_prefix(1);
  const std::optional<Binding> binding = TakeBinding(rest, *kind, is_flag);
  if (!binding) return;
  // In JSON, what has no quotes is a number, a list or an object.
  const bool bare_json = quote.ends_with('"') && LeadingQuote(rest).empty();
  if (bare_json && (rest.empty() || !IsDigit(rest.front()))) return;
  if (bare_json) rest = rest.substr(0, rest.find_first_not_of("0123456789.eE+-"));
  Replace(SecretValue(rest, *kind, *binding), bare_json ? quote : "");
}

// A key's last line is shorter, and is known by the line above it.
void Redactor::RedactKeyLine(std::string_view line) {
  const std::size_t column_above = std::exchange(key_column_, std::string_view::npos);
  const std::string_view word = LastBase64Word(line);
  if (word.empty()) return;
  const auto column = static_cast<std::size_t>(word.begin() - line.begin());
  if (IsFullKeyLine(word)) {
    key_column_ = column;
  } else if (column != column_above || word.find_first_of("0123456789+/=") == std::string_view::npos) {
    return;
  }
  Replace(word);
}

void Redactor::RedactLine(std::string_view line) {
  if (const Follows follows = std::exchange(follows_, Follows::kNothing); follows != Follows::kNothing)
    Replace(follows == Follows::kArgument ? QuotedArgument(line) : ValueField(line));
  for (std::size_t at = NextSign(line, 0); at < line.size();) {
    const std::string_view text = line.substr(at);
    const auto starts = [&](std::string_view sign) { return sign[0] == text[0] && text.starts_with(sign); };
    if (starts(kUrlSign)) {
      Replace(UrlCredentials(line.substr(0, at), text.substr(kUrlSign.size())));
    } else if (starts(kKeySign)) {
      Replace(InlineKey(text.substr(kKeySign.size())));
    } else if (const std::string_view word = NameSignAt(text); !word.empty()) {
      // Most are parts of other words, such as "tokens".
      const bool ends = word.size() == text.size() || !IsLetter(text[word.size()]);
      const std::string_view name = ends ? NameAround(line, word) : word;
      const bool in_query =
          name.begin() != line.begin() && (name.begin()[-1] == '?' || name.begin()[-1] == '&');
      if (ends) RedactAfterName(name, word, {name.end(), line.end()}, in_query);
    } else if (at == 0 || !IsAlphanumeric(line[at - 1]) || line.substr(0, at).ends_with("\\n")) {
      if (const auto* const sign = std::ranges::find_if(kTokenSigns, starts); sign != kTokenSigns.end())
        Replace(MarkedToken(text, *sign));
    }
    at = NextSign(line, static_cast<std::size_t>(std::max(text.begin() + 1, unread_.begin()) - line.begin()));
  }
  RedactKeyLine(line);
}

std::string_view Redactor::Redact(std::string_view lines) {
  unread_ = lines;
  redacted_.clear();
  for (std::string_view rest = lines; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    RedactLine(line);
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return redacted_.empty() ? lines : redacted_.append(unread_);
}

std::string Redact(std::string_view text) { return std::string(Redactor().Redact(text)); }

std::string RedactValue(std::string_view name, std::string_view value) {
  const std::string start = std::string(name) + "=";
  const std::string redacted = Redact(start + std::string(value));
  return redacted.starts_with(start + std::string(kRedacted)) ? std::string(kRedacted) : Redact(value);
}

}  // namespace walkdown::inline base
