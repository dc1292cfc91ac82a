//     JobID|Constraints|NodeList|State
//     4471|h100|h200|node02|NODE_FAIL
#include "formats/job/slurm_rows.h"

#include <algorithm>

#include "base/text.h"

namespace walkdown::inline formats {

SlurmColumns::SlurmColumns(std::string_view header) : runs_(1) {
  for (const std::string_view name : Split(header, '|')) {
    columns_.push_back(ColumnNamed(Lower(Trim(name))));
    if (columns_.back().shape == Shape::kFreeText) {
      runs_.push_back({columns_.size(), columns_.size()});
    } else {
      runs_.back().end = columns_.size();
    }
  }
}

SlurmColumns::Column SlurmColumns::ColumnNamed(std::string_view name) {
  const auto among = [name](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  if (among({"jobid", "jobidraw"})) return {Shape::kJobId, true};
  if (among({"start", "end", "start_time", "end_time"})) return {Shape::kTime, true};
  if (among({"nodelist", "hostnames"})) return {Shape::kHosts, true};
  if (name == "state") return {Shape::kState, true};
  if (among({"gres", "failednode"})) return {Shape::kAny, true};
  if (among({"eligible", "submit"})) return {Shape::kTime};
  if (among({"ncpus", "nnodes", "ntasks", "alloccpus", "allocnodes", "uid", "gid"})) return {Shape::kCount};
  if (name == "exitcode") return {Shape::kExitCode};
  const bool is_free = among({"admincomment", "command", "comment", "constraints", "container", "extra",
                              "features", "jobname", "licenses", "name", "reason", "stderr", "stdin",
                              "stdout", "submitline", "systemcomment", "wckey", "workdir", "work_dir"});
  return {is_free ? Shape::kFreeText : Shape::kAny};
}

bool SlurmColumns::Fits(Shape shape, std::string_view cell) {
  const auto only = [cell](std::string_view characters) {
    return cell.find_first_not_of(characters) == std::string_view::npos;
  };
  const bool begins_with_digit = !cell.empty() && IsDigit(cell.front());
  switch (shape) {
    case Shape::kAny:
    case Shape::kFreeText: return true;
    case Shape::kJobId: return begins_with_digit && !cell.contains(':');
    case Shape::kState: return !cell.empty() && IsLetter(cell.front());
    case Shape::kTime:
      return (begins_with_digit && cell.contains(':')) || cell == "Unknown" || cell == "None" ||
             cell == "N/A";
    case Shape::kHosts: return !only("0123456789");
    case Shape::kCount: return only("0123456789.KM");
    case Shape::kExitCode: return cell.contains(':') && only("0123456789:");
  }
  return false;
}

bool SlurmColumns::Fits(const Run& run, const std::vector<std::string_view>& pieces,
                        std::size_t shift) const {
  for (std::size_t i = run.first; i < run.end; ++i) {
    if (!Fits(columns_[i].shape, Trim(pieces[i + shift]))) return false;
  }
  return true;
}

bool SlurmColumns::HasFreeText() const { return columns_.size() > 1 && runs_.size() > 1; }

bool SlurmColumns::IsShort(std::string_view row) const {
  return static_cast<std::size_t>(std::ranges::count(row, '|')) + 1 < columns_.size();
}

// Each run is moved as little as fits, from the left, and then as far as fits, from the right.
std::optional<std::vector<std::string_view>> SlurmColumns::Cells(std::string_view row) const {
  // It bounds the work on one row.
  constexpr std::size_t kMostSurplus = 256;
  const std::vector<std::string_view> pieces = Split(row, '|');
  if (pieces.size() < columns_.size() || pieces.size() > columns_.size() + kMostSurplus) return std::nullopt;
  const std::size_t surplus = pieces.size() - columns_.size();
  std::vector<std::size_t> least(runs_.size());
  for (std::size_t i = 1; i < runs_.size() && surplus > 0; ++i) {
    least[i] = i + 1 == runs_.size() ? surplus : least[i - 1];
    while (least[i] <= surplus && !Fits(runs_[i], pieces, least[i])) ++least[i];
    if (least[i] > surplus) return std::nullopt;
  }
  std::vector<std::string_view> cells(columns_.size());
  std::size_t most = surplus;
  for (std::size_t i = runs_.size(); i-- > 0;) {
    const Run& run = runs_[i];
    while (most > least[i] && (i == 0 || !Fits(run, pieces, most))) --most;
    for (std::size_t column = run.first; column < run.end; ++column) {
      if (columns_[column].is_read && most != least[i]) return std::nullopt;
      cells[column] = Trim(pieces[column + least[i]]);
    }
    if (run.end < cells.size()) cells[run.end] = Trim(pieces[run.end + least[i]]);
  }
  return cells;
}

}  // namespace walkdown::inline formats
