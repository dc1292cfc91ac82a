#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace walkdown::inline formats {

// Slurm escapes nothing in a table with bars, so a comment, a constraint or a command line may hold bars,
// quotes and line ends of its own.
class SlurmColumns {
 public:
  explicit SlurmColumns(std::string_view header);

  bool HasFreeText() const;
  // Whether the row has too few bars to be whole.
  bool IsShort(std::string_view row) const;
  // One cell for each column, where those that walkdown reads are right. Empty when the surplus bars could
  // belong to columns on either side of one of those.
  std::optional<std::vector<std::string_view>> Cells(std::string_view row) const;

 private:
  enum class Shape : std::uint8_t { kAny, kFreeText, kJobId, kState, kTime, kHosts, kCount, kExitCode };

  struct Column {
    Shape shape = Shape::kAny;
    bool is_read = false;
  };

  // Columns with no free text among them, which surplus bars move all alike.
  struct Run {
    std::size_t first = 0;
    std::size_t end = 0;
  };

  static Column ColumnNamed(std::string_view name);
  static bool Fits(Shape shape, std::string_view cell);
  bool Fits(const Run& run, const std::vector<std::string_view>& pieces, std::size_t shift) const;

  std::vector<Column> columns_;
  std::vector<Run> runs_;  // One more than there are columns of free text. Some may be empty.
};

}  // namespace walkdown::inline formats
