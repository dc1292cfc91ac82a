// `hl-smi -Q ... -f csv`. With `noheader`, the columns come from the command line above it.
//
//     index, bus_id, utilization.aip [%], temperature.aip [C], power.draw [W]
//     0, 0000:19:00.0, 97 %, 61 C, 540 W
#include <fmt/format.h>

#include "base/text.h"
#include "formats/gpu/gpu_state.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/table.h"
#include "model/evidence/graph.h"

namespace walkdown::inline formats {
namespace {

constexpr std::string_view kHlSmiUncorrectable = "ecc.errors.uncorrected.volatile.total";

constexpr auto kColumns = std::to_array<std::tuple<std::string_view, Signal, double>>({
    {"utilization.aip", Signal::kGpuUtilisation, 0.01},
    {"temperature.aip", Signal::kGpuTemperature, 1},
    {"power.draw", Signal::kGpuPower, 1},
    {"clocks.current.soc", Signal::kSmClock, 1},
    {"pcie.link.width.current", Signal::kPcieWidth, 1},
    {kHlSmiUncorrectable, Signal::kUncorrectableEcc, 1},
});

bool IsHeader(const TableHeader& header) {
  return header.AnyColumn({"index", "bus_id"}) && header.AnyColumn({"utilization.aip", "temperature.aip"});
}

class HlSmiParser : public Parser {
 public:
  explicit HlSmiParser(Sink& sink) : Parser(sink) {
    static const Pattern kQuery(R"(hl-smi .*(?:-Q|--query-aip)[ =](\S+))");
    if (const auto query = kQuery.Find(sink.command())) header_.emplace((*query)[1]);
  }

  Result<bool> Feed(const Line& line) override {
    if (ContainsAny(line.text, {"aip", "Aip", "AIP"}) && IsHeader(TableHeader(line.text))) {
      header_.emplace(line.text);
      return true;
    }
    if (!header_ || IsBlankRow(line.text) || !ContainsAny(line.text, {",", ";", "\t"})) return false;
    TRY_ASSIGN(const std::vector<std::string_view> cells, header_->Cells(line));
    const auto cell = [&](std::string_view name) {
      const std::optional<std::size_t> column = header_->Column(name);
      return column ? cells[*column] : std::string_view();
    };
    const PartRef ref{
        .kind = RefKind::kGpu, .pci = ParsePciAddress(cell("bus_id")), .index = ParseIntCell(cell("index"))};
    if (!ref.pci && !ref.index) return line.Malformed(line.text, "a device's index or bus_id");
    const RefIndex gpu = sink().Ref(ref, line.number);
    sink().Add<Attribute>({{Trait::kModel, std::string(cell("name"))}, gpu});
    sink().Property(gpu, kSerialNumber, cell("serial"), line.number);
    sink().Property(gpu, "driver", cell("driver_version"), line.number);
    for (const auto& [column, signal, scale] : kColumns) {
      if (const std::optional<double> value = ParseQuantity(cell(column)))
        sink().Sample(gpu, signal, *value * scale, line.number);
    }
    if (const std::string_view count = cell(kHlSmiUncorrectable); ParseQuantity(count) > 0) {
      ReportGpuState(kGpuCountsUncorrectable, gpu, fmt::format("{}: {}", kHlSmiUncorrectable, count),
                     line.number, sink());
    }
    return true;
  }

 private:
  std::optional<TableHeader> header_;
};

}  // namespace

const TextFormat kHlSmi{.name = "hl-smi", .make = MakeParser<HlSmiParser>};

}  // namespace walkdown::inline formats
