#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <numeric>

namespace walkdown {
namespace {

template <typename Number, typename... Base>
std::optional<Number> ParseWhole(std::string_view text, Base... base) {
  Number value{};
  const char* const end = std::to_address(text.end());
  const auto [stop, failure] = std::from_chars(std::to_address(text.begin()), end, value, base...);
  if (failure != std::errc{} || stop != end) return std::nullopt;
  return value;
}

// The length of the harmless character at the front of `text`, or 0.
std::size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
  if (text.size() < length) return 0;
  std::uint32_t point = lead & (0xffU >> (length + 1));
  for (const char c : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte & 0xc0U) != 0x80) return 0;
    point = (point << 6U) | (byte & 0x3fU);
  }
  const bool overlong = (length == 3 && point < 0x800) || (length == 4 && point < 0x10000);
  const bool invalid = overlong || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff);
  const bool reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return invalid || reorders || point < 0xa0 ? 0 : length;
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
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    pieces.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = Trim(text); !text.empty(); text = Trim(text.substr(words.back().size()))) {
    words.emplace_back(text.begin(), std::ranges::find_if(text, IsSpace));
  }
  return words;
}

std::string_view After(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  return text.substr(at == std::string_view::npos ? text.size() : at + marker.size());
}

std::string_view Before(std::string_view text, std::string_view marker) {
  return text.substr(0, text.find(marker));
}

std::string_view FileName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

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

std::string Hexadecimal(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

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
  return text.size() <= limit ? Printable(text) : Printable(text.substr(0, limit)) + "...";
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

}  // namespace walkdown
