// `nvidia-smi --query-gpu=...` and `--query-remapped-rows=...` with `--format=csv`, once or in a loop. With
// `noheader`, the columns come from the command line above it.
//
//     index, uuid, pci.bus_id, clocks.current.sm [MHz]
//     0, GPU-5f8e..., 00000000:18:00.0, 1980 MHz
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/gpu/gpu_state.h"
#include "formats/gpu/nvidia_smi_block.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/table.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
namespace {

bool IsSmiHeader(std::string_view text) {
  // hl-smi shares some of the columns, and a sentence may hold their names.
  if (!ContainsAny(text, {",", ";", "\t", "|", "_", "ecc."}) || Lower(text).contains("aip") ||
      text.contains(" --"))
    return false;
  const TableHeader header(text);
  const bool table = ContainsAny(text, {",", ";", "\t", "|"}) || !Trim(text).contains(' ');
  const auto has = [&](SmiKey from) {
    return table && std::ranges::any_of(kSmiFields, [&](const SmiField& field) {
             return field.key >= from && !field.column.empty() && header.Column(field.column);
           });
  };
  if (table && (header.Column("pci.bus_id") || (header.Column("index") && header.Column("uuid"))))
    return true;
  if (header.AnyColumn({"index", "uuid", "gpu_uuid", "gpu_bus_id"})) return has(SmiKey::kFan);
  return ContainsAny(text, {"ecc.", "remapped_rows.", "retired_pages.", "fabric.", "gpu_recovery"}) &&
         has(SmiKey::kVolatileErrors);
}

// The columns that a command line asks for, or nothing.
std::string_view SmiColumnsAsked(std::string_view command) {
  static const Pattern kQuery(R"(nvidia-smi .*--query-(?:gpu|remapped-rows)[ =]["']?([\w.,]+))");
  const auto query = command.contains("--query-") ? kQuery.Find(command) : std::nullopt;
  return query && IsSmiHeader((*query)[1]) ? (*query)[1] : std::string_view();
}

// nvidia-smi never groups thousands, so a comma inside a cell is a spreadsheet's decimal mark.
std::string WithDecimalPoint(std::string_view cell) {
  std::string number(cell);
  std::ranges::replace(number, ',', '.');
  return number;
}

// One table's columns, and what its rows say.
class SmiCsvTable {
 public:
  SmiCsvTable(std::string_view header, Sink& sink) : header_(header), sink_(sink) {
    for (const SmiField& field : kSmiFields) {
      if (const auto column = field.column.empty() ? std::nullopt : header_.Column(field.column))
        fields_.emplace_back(&field, *column);
    }
    for (const std::string_view family : {"clocks_event_reasons", "clocks_throttle_reasons"}) {
      if (const auto column = header_.Column(fmt::format("{}.active", family))) mask_ = column;
      for (const SmiThrottleReason& reason : kSmiThrottleReasons) {
        if (const auto column = header_.Column(fmt::format("{}.{}", family, reason.column)))
          reasons_.emplace_back(&reason, *column);
      }
    }
  }

  Result<bool> ReadRow(const Line& line) {
    TRY_ASSIGN(const Cells cells, header_.Cells(line));
    const PartRef keys{.name = SmiIdentifier(Cell(cells, {"uuid", "gpu_uuid"})),
                       .pci = ParsePciAddress(Cell(cells, {"pci.bus_id", "gpu_bus_id"})),
                       .index = ParseIntCell(Cell(cells, {"index"}))};
    if (!Lower(keys.name).starts_with("gpu-") && !keys.pci && !keys.index) {
      const SmiBlock block = BlockOf(cells, line.number);
      if (!block.refusal && header_.AnyColumn({"index", "uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id"}))
        return line.Malformed(line.text, "a GPU's UUID, PCI address or index");
      block.Emit({}, sink_);
      return true;
    }
    const RefIndex gpu = GpuOrItsHost(keys, line.number, sink_);
    LastRow& last = last_rows_[gpu];
    if (last.number == 0) BlockOf(cells, line.number).EmitIdentity(gpu, sink_);
    std::string_view when = Cell(cells, {"timestamp"});
    last.repeated = last.number != 0;
    last.number = line.number;
    last.text = line.text;
    last.stamp = TakeIsoTime(when).value_or(Stamp{});
    AddSamples(cells, gpu, line.number, last.stamp);
    return true;
  }

  // Judges each GPU by its last row.
  void Finish() {
    const Stamp now = sink_.now();
    for (const auto& [gpu, last] : last_rows_) {
      const Result<Cells> cells = header_.Cells({.number = last.number, .text = last.text});
      if (!cells) continue;
      SmiBlock block = BlockOf(*cells, last.number);
      // Over time, a count matters only if it rises, which the rules see.
      if (last.repeated)
        std::erase_if(block.entries,
                      [](const auto& entry) { return entry.first->key == SmiKey::kVolatileErrors; });
      sink_.SetClock(last.stamp.base == ClockBase::kNone ? now : last.stamp);
      JudgeSmiBlock(block, gpu, sink_);
    }
    sink_.SetClock(now);
    last_rows_.clear();
  }

 private:
  using Cells = std::vector<std::string_view>;

  struct LastRow {
    std::uint32_t number = 0;
    std::string text;
    Stamp stamp;
    bool repeated = false;
  };

  std::string_view Cell(const Cells& cells, std::initializer_list<std::string_view> names) const {
    const std::optional<std::size_t> column = header_.AnyColumn(names);
    return column ? cells[*column] : std::string_view();
  }

  SmiBlock BlockOf(const Cells& cells, std::uint32_t number) const {
    SmiBlock block{.line = number,
                   .driver = {.value = std::string(Cell(cells, {"driver_version"})), .line = number}};
    block.Set("", "product name", {"gpu_name", std::string(Cell(cells, {"gpu_name"})), number});
    for (const auto& [field, column] : fields_)
      block.Set(field, {std::string(field->column), std::string(cells[column]), number});
    for (const auto& [reason, column] : reasons_)
      block.Set("", reason->key, {std::string(reason->column), std::string(cells[column]), number});
    for (const std::string_view cell : cells) block.Set(nullptr, {"nvidia-smi", std::string(cell), number});
    return block;
  }

  void AddSamples(const Cells& cells, RefIndex gpu, std::uint32_t number, Stamp stamp) {
    for (const auto& [field, column] : fields_) {
      const std::optional<double> value = ParseSmiValue(WithDecimalPoint(cells[column]));
      if (const std::optional<Signal> signal = field->signal; signal && value)
        sink_.Sample(gpu, *signal, *value * field->scale, number, std::string(field->column), stamp);
    }
    const std::optional<std::uint64_t> mask = ParseHex(mask_ ? cells[*mask_] : std::string_view());
    std::uint64_t bits = mask.value_or(0);
    bool known = mask.has_value();
    for (const auto& [reason, column] : reasons_) {
      const std::optional<double> active = ParseSmiValue(cells[column]);
      known = known || active;
      if (active.value_or(0) != 0) bits |= reason->bit;
    }
    if (known)
      sink_.Sample(gpu, Signal::kThrottleReasons, static_cast<double>(bits & 0xffffU), number, {}, stamp);
  }

  TableHeader header_;
  Sink& sink_;
  std::vector<std::pair<const SmiField*, std::size_t>> fields_;
  std::vector<std::pair<const SmiThrottleReason*, std::size_t>> reasons_;
  std::optional<std::size_t> mask_;
  std::map<RefIndex, LastRow> last_rows_;
};

// A document is known to start with a header, so a line that is no row is damaged. In an excerpt it is
// another tool's.
template <bool kIsDocument>
class SmiCsvParser : public Parser {
 public:
  explicit SmiCsvParser(Sink& sink) : Parser(sink) {
    if (const std::string_view asked = SmiColumnsAsked(sink.command()); !kIsDocument && !asked.empty())
      Start(asked);
  }

  Result<bool> Feed(const Line& line) override {
    if (table_ && (IsBlankRow(line.text) || line.text == header_text_)) return kIsDocument;
    if (const std::string_view asked = SmiColumnsAsked(line.text); !asked.empty()) return Start(asked);
    const bool may_be_header =
        (kIsDocument && !table_) ||
        Mentions(line.text, {"bus_id", "index, ", "uuid, ", "remapped_rows.", "ecc.errors."});
    if (may_be_header && IsSmiHeader(line.text)) return Start(line.text);
    if (!table_) return false;
    const Result<bool> read = table_->ReadRow(line);
    has_rows_ = has_rows_ || read.has_value();
    return read || kIsDocument ? read : false;
  }

  void Finish() override {
    if (table_) table_->Finish();
    if (kIsDocument && !has_rows_) sink().Report(0, "the table has a header and no GPU");
  }

 private:
  bool Start(std::string_view header) {
    if (table_) table_->Finish();
    header_text_ = header;
    table_.emplace(header_text_, sink());
    return true;
  }

  std::string header_text_;
  std::optional<SmiCsvTable> table_;
  bool has_rows_ = false;
};

bool ClaimsSmiCsv(std::string_view head) { return IsSmiHeader(Before(head, "\n")); }

}  // namespace

const TextFormat kNvidiaSmiCsv{"nvidia-smi-csv", ClaimsSmiCsv, MakeParser<SmiCsvParser<true>>};
const TextFormat kNvidiaSmiCsvExcerpt{.name = "nvidia-smi-csv", .make = MakeParser<SmiCsvParser<false>>};

}  // namespace walkdown::inline formats
