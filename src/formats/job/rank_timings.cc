// A table of timings with one row for each rank and operation. Only rank, step and duration are required.
//
//     dp_rank,stage,rank,step,optype,start_ts,duration
//     0,0,0,16,backward-compute,2.6883304,0.85434765
#include <algorithm>

#include "base/text.h"
#include "formats/bounds.h"
#include "formats/registry.h"
#include "formats/table.h"

/// @formats Other inputs
/// - A table of timings is CSV with the columns `rank`, `step`, and `duration` in seconds or `duration_ms`.
///   `stage` gives the pipeline stage. With an `optype` column, rows named `forward`, `backward` or
///   `*compute*` count as work, `gc` and `data*` as pauses, and the rest as waiting. `1,500` is ambiguous,
///   and is refused.

namespace walkdown::inline formats {
namespace {

struct Columns {
  TableHeader header;
  std::size_t rank = 0;
  std::size_t step = 0;
  std::size_t duration = 0;
  double seconds_a_unit = 1;
  std::optional<std::size_t> stage;
  std::optional<std::size_t> operation;
};

std::optional<Columns> FindColumns(std::string_view text) {
  const TableHeader header(text);
  const auto rank = header.Column("rank");
  if (!rank) return std::nullopt;
  const auto step = header.AnyColumn({"step", "iteration"});
  const auto duration = header.AnyColumn({"duration_ms", "duration", "duration_s"});
  if (!step || !duration) return std::nullopt;
  return Columns{.header = header,
                 .rank = *rank,
                 .step = *step,
                 .duration = *duration,
                 .seconds_a_unit = header.Column("duration_ms") ? 1e-3 : 1,
                 .stage = header.AnyColumn({"stage", "pp_rank"}),
                 .operation = header.AnyColumn({"optype", "op", "phase"})};
}

class RankTimingsParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    if (!columns_) {
      columns_ = FindColumns(line.text);
      return columns_.has_value();
    }
    if (IsBlankRow(line.text)) return true;
    TRY_ASSIGN(const std::vector<std::string_view> row, columns_->header.Cells(line));
    const std::vector<std::string_view>& cells = row;
    const std::optional<int> rank = ParseIntCell(cells[columns_->rank]);
    const std::optional<int> step = ParseIntCell(cells[columns_->step]);
    const std::optional<int> stage = columns_->stage ? ParseIntCell(cells[*columns_->stage]) : 0;
    const std::optional<double> duration = ParseNumberCell(cells[columns_->duration]);
    if (!rank || !IsRank(*rank)) return line.Malformed(cells[columns_->rank], "a rank");
    if (!step) return line.Malformed(cells[columns_->step], "a step number");
    if (!stage) return line.Malformed(cells[columns_->stage.value_or(0)], "a stage number");
    if (!duration || !(*duration >= 0)) return line.Malformed(cells[columns_->duration], "a duration");

    Totals& totals =
        totals_.try_emplace({*rank, *step}, Totals{.stage = *stage, .line = line.number}).first->second;
    const std::string operation = columns_->operation ? Lower(cells[*columns_->operation]) : "compute";
    const double seconds = *duration * columns_->seconds_a_unit;
    // Time in communication is mostly waiting for others, and says nothing about this rank.
    if (operation.contains("compute") || operation == "forward" || operation == "backward")
      totals.compute_seconds += seconds;
    if (operation == "gc" || operation.starts_with("data")) totals.paused_seconds += seconds;
    return true;
  }

  void Finish() override {
    if (std::ranges::none_of(totals_, [](const auto& entry) { return entry.second.compute_seconds > 0; })) {
      sink().Report(0, "no row times computation: expected an optype of compute, forward or backward");
    }
    for (const auto& [key, totals] : totals_) {
      const WorkDetail work{.step = key.second,
                            .stage = totals.stage,
                            .compute = FromSeconds(totals.compute_seconds),
                            .paused = FromSeconds(totals.paused_seconds)};
      sink().Add<WorkDetail>(
          {work, sink().Ref({.kind = RefKind::kRank, .index = key.first}, totals.line), {}, totals.line});
    }
  }

 private:
  struct Totals {
    int stage = 0;
    double compute_seconds = 0;
    double paused_seconds = 0;
    std::uint32_t line = 0;
  };

  std::optional<Columns> columns_;
  std::map<std::pair<int, int>, Totals> totals_;  // By rank and step.
};

bool ClaimsRankTimings(std::string_view head) { return FindColumns(Before(head, "\n")).has_value(); }

}  // namespace

const TextFormat kRankTimings{"rank-timings", ClaimsRankTimings, MakeParser<RankTimingsParser>};

}  // namespace walkdown::inline formats
