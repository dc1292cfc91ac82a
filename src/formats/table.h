#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/parser.h"

namespace walkdown::inline formats {

// The columns of a delimited table, found by name. The separator is a bar, a comma, a semicolon or a
// tab, or the spaces that a tab became.
class TableHeader {
 public:
  explicit TableHeader(std::string_view header);

  // Names are compared by their letters and digits, in any case, and without a unit such as " [MHz]".
  std::optional<std::size_t> Column(std::string_view name) const;
  // The first of `names` that the table has.
  std::optional<std::size_t> AnyColumn(std::initializer_list<std::string_view> names) const;
  // Trimmed and unquoted, one for each column.
  Result<std::vector<std::string_view>> Cells(const Line& line) const;

 private:
  std::vector<std::string_view> SplitRow(std::string_view row) const;

  char separator_ = ',';
  std::vector<std::string> names_;
};

// Nothing but separators, or a rule of dashes.
bool IsBlankRow(std::string_view row);

// A spreadsheet may write 3 as "3.0", and 1.5 as "1,5".
std::optional<int> ParseIntCell(std::string_view cell);
std::optional<double> ParseNumberCell(std::string_view cell);
// A count from a program that writes thousands with commas: "130,402".
std::optional<double> ParseGroupedCount(std::string_view cell);

}  // namespace walkdown::inline formats
