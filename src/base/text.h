#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace walkdown::inline base {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool IsAlphanumeric(char c) { return IsDigit(c) || IsLetter(c); }
constexpr bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// The views returned here borrow from the argument.
std::string_view Trim(std::string_view text);
std::vector<std::string_view> Split(std::string_view text, char separator);
std::vector<std::string_view> Words(std::string_view text);
// What follows the first `marker`; empty when there is none.
std::string_view After(std::string_view text, std::string_view marker);
// What precedes the first `marker`; all of `text` when there is none.
std::string_view Before(std::string_view text, std::string_view marker);
// The last component of a path.
std::string_view FileName(std::string_view path);

std::string Lower(std::string_view text);
std::string Join(const std::vector<std::string>& items, std::string_view separator);
// Whether the text holds any of `pieces`.
bool ContainsAny(std::string_view text, std::initializer_list<std::string_view> pieces);
// One word for a POSIX shell, quoted unless it is plain.
std::string ShellQuoted(std::string_view text);
// Two lower-case digits for each byte.
std::string Hexadecimal(std::string_view bytes);

// `text` without `prefix`, if it starts with that.
std::string WithoutPrefix(std::string_view text, std::string_view prefix);

// "1 host", "3 hosts".
std::string Count(std::size_t count, std::string_view noun);

// These accept the whole text or nothing. Leading zeros never mean octal.
std::optional<int> ParseInt(std::string_view text);
std::optional<std::int64_t> ParseInt64(std::string_view text);
std::optional<std::uint64_t> ParseHex(std::string_view text);
std::optional<double> ParseDouble(std::string_view text);
// The finite number in front of a unit: "1980 MHz", "16x".
std::optional<double> ParseQuantity(std::string_view text);

// Valid UTF-8 that a terminal shows and never obeys: controls, bidirectional overrides and broken bytes
// become `\xNN`.
std::string Printable(std::string_view text);
// Printable, and cut to about `limit` bytes.
std::string Excerpt(std::string_view text, std::size_t limit = 60);

// The candidate within a few edits of `typed`, if any.
std::optional<std::string> ClosestMatch(std::string_view typed, const std::vector<std::string>& candidates);

}  // namespace walkdown::inline base
