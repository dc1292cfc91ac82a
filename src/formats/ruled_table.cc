#include "formats/ruled_table.h"

#include <algorithm>

#include "base/text.h"

namespace walkdown::inline formats {
namespace {

constexpr std::size_t kWidestHeading = 1000;

bool IsRule(std::string_view text) {
  return text.starts_with('-') && text.contains("- ") &&
         text.find_first_not_of("- ") == std::string_view::npos;
}

}  // namespace

Result<bool> RuledTableParser::Feed(const Line& line) {
  const std::string_view text = Trim(line.text);
  if (text.empty()) return false;
  if (IsRule(text)) {
    ReadRule(line.text);
    above_ = {};
    return in_table_ = Recognise();
  }
  if (in_table_) {
    cells_ = Cut(line.text);
    const Result<bool> read = ReadRow(line);
    if (!read || *read) return read;
    in_table_ = false;
  }
  std::swap(above_[0], above_[1]);
  above_[0] = line.text.substr(0, kWidestHeading);
  return false;
}

void RuledTableParser::ReadRule(std::string_view rule) {
  borders_.clear();
  const std::vector<std::string_view> dashes = Words(rule);
  for (const std::string_view run : std::span(dashes).subspan(1))
    borders_.push_back(static_cast<std::size_t>(run.data() - rule.data()));
  const std::vector<std::string_view> lower = Cut(above_[0]);
  const std::vector<std::string_view> upper = Cut(above_[1]);
  headings_.clear();
  for (std::size_t i = 0; i < lower.size(); ++i)
    headings_.push_back({Lower(lower[i]), Lower(upper[i]) + " " + Lower(lower[i]), Lower(upper[i])});
}

// A word belongs to the column that holds its middle, which forgives a table that was edited by hand.
std::vector<std::string_view> RuledTableParser::Cut(std::string_view text) const {
  std::vector<std::string_view> cells(borders_.size() + 1);
  for (const std::string_view word : Words(text)) {
    const std::size_t middle = static_cast<std::size_t>(word.data() - text.data()) + word.size() / 2;
    std::string_view& cell =
        cells[static_cast<std::size_t>(std::ranges::upper_bound(borders_, middle) - borders_.begin())];
    cell = cell.empty() ? word : std::string_view(cell.begin(), word.end());
  }
  return cells;
}

std::optional<std::size_t> RuledTableParser::Column(std::string_view name) const {
  for (std::size_t spelling = 0; spelling < 3; ++spelling) {
    for (std::size_t i = 0; i < headings_.size(); ++i) {
      if (headings_[i].at(spelling) == name) return i;
    }
  }
  return std::nullopt;
}

std::string_view RuledTableParser::Cell(std::string_view name) const {
  const std::optional<std::size_t> column = Column(name);
  return column ? cells_[*column] : std::string_view();
}

}  // namespace walkdown::inline formats
