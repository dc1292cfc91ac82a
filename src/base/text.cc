#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <numeric>
#include <ranges>

#include "base/redact.h"

namespace walkdown::inline base {
namespace {

template <typename Number, typename... Base>
std::optional<Number> ParseWhole(std::string_view text, Base... base) {
  Number value{};
  const char* const end = std::to_address(text.end());
  const auto [stop, failure] = std::from_chars(std::to_address(text.begin()), end, value, base...);
  if (failure != std::errc{} || stop != end) return std::nullopt;
  return value;
}

// Debian builds Abseil with a string_view of its own.
absl::string_view ForAbseil(std::string_view text) { return {std::to_address(text.begin()), text.size()}; }
std::string_view FromAbseil(absl::string_view text) { return {text.data(), text.size()}; }

std::vector<std::string_view> Pieces(const auto& splitter) {
  std::vector<std::string_view> pieces;
  for (const absl::string_view piece : splitter) pieces.push_back(FromAbseil(piece));
  return pieces;
}

// The length of the harmless character at the front of `text`, or 0.
std::size_t PrintableLength(std::string_view text) {
  utf8proc_int32_t point = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &point);
  if (length <= 0) return 0;
  const bool reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return reorders || utf8proc_category(point) == UTF8PROC_CATEGORY_CC ? 0 : static_cast<std::size_t>(length);
}

std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (c == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view Trim(std::string_view text) {
  return FromAbseil(absl::StripAsciiWhitespace(ForAbseil(text)));
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  pieces.reserve(static_cast<std::size_t>(std::ranges::count(text, separator)) + 1);
  for (const auto piece : std::views::split(text, separator)) pieces.emplace_back(piece.begin(), piece.end());
  // The view gives no piece at all for nothing.
  if (text.empty()) pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> Words(std::string_view text) {
  return Pieces(absl::StrSplit(ForAbseil(text), absl::ByAnyChar(" \t\n\v\f\r"), absl::SkipEmpty()));
}

std::string_view After(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  return text.substr(at == std::string_view::npos ? text.size() : at + marker.size());
}

std::string_view Before(std::string_view text, std::string_view marker) {
  return text.substr(0, text.find(marker));
}

std::string_view FileName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string Lower(std::string_view text) { return absl::AsciiStrToLower(ForAbseil(text)); }

std::string Join(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

bool ContainsAny(std::string_view text, std::initializer_list<std::string_view> pieces) {
  return std::ranges::any_of(pieces, [&](std::string_view piece) { return text.contains(piece); });
}

std::string ShellQuoted(std::string_view text) {
  // Even Slurm's brackets are a glob to a shell.
  const auto plain = [](char c) { return IsAlphanumeric(c) || std::string_view("._-,:/").contains(c); };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

std::string Hexadecimal(std::string_view bytes) { return absl::BytesToHexString(ForAbseil(bytes)); }

std::string WithoutPrefix(std::string_view text, std::string_view prefix) {
  return std::string(text.substr(text.starts_with(prefix) ? prefix.size() : 0));
}

std::string Count(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<int> ParseInt(std::string_view text) { return ParseWhole<int>(text); }

std::optional<std::int64_t> ParseInt64(std::string_view text) { return ParseWhole<std::int64_t>(text); }

std::optional<std::uint64_t> ParseHex(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return ParseWhole<std::uint64_t>(text, 16);
}

std::optional<double> ParseDouble(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return ParseWhole<double>(text);
}

std::optional<double> ParseQuantity(std::string_view text) {
  text = Trim(text);
  return ParseDouble(text.substr(0, text.find_first_not_of("+-.0123456789")));
}

std::string Printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = PrintableLength(text);
    if (length != 0) {
      safe += text.substr(0, length);
    } else if (text.front() == '\t') {
      safe += ' ';
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

std::string Excerpt(std::string_view text, std::size_t limit) {
  // A password is known by the '@' behind it, which the cut may remove.
  constexpr std::size_t kLongestSecret = 4096;
  Redactor redactor;
  const std::string_view safe =
      redactor.Redact(text.substr(0, std::min(limit, text.size()) + kLongestSecret));
  return safe.size() <= limit ? Printable(safe) : Printable(safe.substr(0, limit)) + "...";
}

std::optional<std::string> ClosestMatch(std::string_view typed, const std::vector<std::string>& candidates) {
  std::optional<std::string> closest;
  std::size_t fewest_edits = 3;
  for (const std::string& candidate : candidates) {
    if (const std::size_t edits = EditDistance(typed, candidate); edits < fewest_edits) {
      fewest_edits = edits;
      closest = candidate;
    }
  }
  return closest;
}

}  // namespace walkdown::inline base
