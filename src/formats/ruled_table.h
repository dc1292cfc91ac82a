#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "formats/parser.h"

namespace walkdown::inline formats {

// A switch's tables. Cells hold spaces, so columns are cut by the dashed rule, and found by the words above
// it.
//
//         IFACE    STATE        RX_BPS
//     ---------  -------  ------------
//     Ethernet0        U   653.87 MB/s
class RuledTableParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) final;

 protected:
  // Whether the table whose rule was just read is this format's.
  virtual bool Recognise() = 0;
  // False for a line that is no row, which ends the table.
  virtual Result<bool> ReadRow(const Line& line) = 0;

  // `name` is in lower case, and may be either line of a heading, or both.
  bool Has(std::string_view name) const { return Column(name).has_value(); }
  // Of the current row. Empty when there is no such column.
  std::string_view Cell(std::string_view name) const;
  std::string_view FirstCell() const { return cells_.front(); }
  bool RowIsWhole() const { return !cells_.back().empty(); }

 private:
  std::optional<std::size_t> Column(std::string_view name) const;
  std::vector<std::string_view> Cut(std::string_view text) const;
  void ReadRule(std::string_view rule);

  std::array<std::string, 2> above_;  // The last two lines, the nearer one first.
  std::vector<std::size_t> borders_;  // Where each column after the first begins.
  std::vector<std::array<std::string, 3>> headings_;
  std::vector<std::string_view> cells_;
  bool in_table_ = false;
};

}  // namespace walkdown::inline formats
