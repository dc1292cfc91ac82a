#include "formats/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace walkdown::inline formats {

namespace {

char LowerLetter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::string Bare(std::string_view name) {
  std::string bare;
  for (const char c : Before(name, " [")) {
    if (IsAlphanumeric(c)) bare.push_back(LowerLetter(c));
  }
  return bare;
}

// Whether `bare` is Bare(name). Every file's first lines are tried as several headers, so it makes no copy.
bool IsBareOf(std::string_view bare, std::string_view name) {
  for (; !name.empty() && !name.starts_with(" ["); name.remove_prefix(1)) {
    if (!IsAlphanumeric(name.front())) continue;
    if (!bare.starts_with(LowerLetter(name.front()))) return false;
    bare.remove_prefix(1);
  }
  return bare.empty();
}

}  // namespace

TableHeader::TableHeader(std::string_view header) {
  constexpr std::string_view kSeparators = "|,;\t";
  const auto* const used = std::ranges::find_if(kSeparators, [&](char c) { return header.contains(c); });
  separator_ = used == kSeparators.end() ? ' ' : *used;
  const std::vector<std::string_view> cells = SplitRow(header);
  names_.reserve(cells.size());
  for (const std::string_view name : cells) names_.push_back(Bare(name));
}

std::optional<std::size_t> TableHeader::Column(std::string_view name) const {
  const auto found =
      std::ranges::find_if(names_, [&](const std::string& bare) { return IsBareOf(bare, name); });
  if (found == names_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - names_.begin());
}

std::optional<std::size_t> TableHeader::AnyColumn(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const std::optional<std::size_t> column = Column(name)) return column;
  }
  return std::nullopt;
}

Result<std::vector<std::string_view>> TableHeader::Cells(const Line& line) const {
  std::vector<std::string_view> cells = SplitRow(line.text);
  if (cells.size() != names_.size())
    return line.Malformed(line.text, fmt::format("{} columns", names_.size()));
  return cells;
}

std::vector<std::string_view> TableHeader::SplitRow(std::string_view row) const {
  if (separator_ == ' ') return Words(row);
  std::vector<std::string_view> cells;
  bool quoted = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= row.size(); ++i) {
    if (i < row.size() && row[i] == '"') quoted = !quoted;
    if (i < row.size() && (quoted || row[i] != separator_)) continue;
    std::string_view cell = Trim(row.substr(start, i - start));
    if (cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"'))
      cell = Trim(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
    start = i + 1;
  }
  return cells;
}

std::optional<int> ParseIntCell(std::string_view cell) {
  const bool whole = After(cell, ".").find_first_not_of('0') == std::string_view::npos;
  return whole ? ParseInt(Before(cell, ".")) : std::nullopt;
}

std::optional<double> ParseNumberCell(std::string_view cell) {
  if (!cell.contains(',')) return ParseDouble(cell);
  // "1,500" may be either, and is refused. "0,500" and "1,5" cannot be thousands.
  if (After(cell, ",").size() == 3 && !cell.starts_with("0,")) return std::nullopt;
  return ParseDouble(fmt::format("{}.{}", Before(cell, ","), After(cell, ",")));
}

std::optional<double> ParseGroupedCount(std::string_view cell) {
  std::string digits(cell);
  std::erase(digits, ',');
  return ParseDouble(digits);
}

bool IsBlankRow(std::string_view row) { return row.find_first_not_of(" \t,;|-") == std::string_view::npos; }

}  // namespace walkdown::inline formats
