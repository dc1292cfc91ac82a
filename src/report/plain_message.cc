#include "report/plain_message.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/redact.h"
#include "base/text.h"

namespace walkdown::inline report {
namespace {

// Chats link a bare domain too. Most other dots are in numbers and in the names of files and modules.
bool IsDotOfDomain(std::string_view before, std::string_view after) {
  constexpr auto kDomains =
      std::to_array<std::string_view>({"com", "net", "org", "io", "ai", "co", "dev", "app", "xyz", "me", "ly",
                                       "gg", "ru", "cn", "uk", "de", "us"});
  const std::string_view label(after.begin(), std::ranges::find_if_not(after, IsLetter));
  if (before.empty() || !IsAlphanumeric(before.back())) return false;
  if (before.size() >= 3 && Lower(before.substr(before.size() - 3)) == "www") return true;
  const std::string_view next = after.substr(label.size(), 1);
  if (label.size() < 2 || next == "_" || next == "-" || (!next.empty() && IsDigit(next.front())))
    return false;
  return next == "/" || std::ranges::count(kDomains, Lower(label)) > 0;
}

}  // namespace

std::string PlainMessage(std::string_view text) {
  const std::string printable = Printable(Redact(text));
  const std::string_view line = printable;
  std::string plain;
  bool in_tag = false;
  bool in_host = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    const std::string_view after = line.substr(i + 1);
    const bool joined = !after.empty() && after.front() != ' ';
    const bool scheme = c == ':' && after.starts_with("//");
    in_host = scheme || (in_host && c != ' ' && (c != '/' || after.starts_with('/') || line[i - 1] == '/'));
    if (c == '<' && joined) {
      plain += "‹";
      in_tag = true;
    } else if (c == '>' && std::exchange(in_tag, false)) {
      plain += "›";
    } else if (scheme || (c == '@' && joined) || (c == '#' && joined && IsAlphanumeric(after.front())) ||
               (c == '.' && joined && (in_host || IsDotOfDomain(line.substr(0, i), after)))) {
      plain += {'[', c, ']'};
    } else {
      if (c == '(' && plain.ends_with(']')) plain += ' ';
      plain += c;
    }
  }
  return plain;
}

std::string PlainName(std::string_view name) {
  const auto usual = [](char c) { return IsAlphanumeric(c) || std::string_view("._-:/~,").contains(c); };
  return std::ranges::all_of(name, usual) && !name.contains("://") ? Redact(name) : PlainMessage(name);
}

}  // namespace walkdown::inline report
