// SONiC's and Arista's tables with one row for each port, queue or lane: counters, FEC, PFC, the PFC
// watchdog, optics, aliases and LLDP. Columns vary by release, so each is found by its heading. "N/A" is not
// zero.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/fabric/neighbour.h"
#include "formats/fabric/optics.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/ruled_table.h"
#include "formats/table.h"

namespace walkdown::inline formats {
namespace {

struct CounterColumn {
  std::string_view heading;
  Signal signal;
  double scale = 1;
};

// FEC_SYMBOL_ERR counts before correction, and is left out: it rises on a healthy link.
constexpr auto kCounterColumns = std::to_array<CounterColumn>({
    {"rx_err", Signal::kFrameErrors},
    {"tx_drp", Signal::kTxDiscards},
    {"fec_uncorr", Signal::kFrameErrors},
    {"fec_corr", Signal::kCorrectedBits},
    {"drop/pkts", Signal::kTxDiscards},
    {"wreddrp/pkts", Signal::kTxDiscards},
    {"ecnmarked/pkts", Signal::kEcnMarks},
    {"total rx pause time us", Signal::kPauseReceived, 1e-6},
    {"fcs", Signal::kFrameErrors},
    {"symbol", Signal::kSymbolErrors},
    {"outoctets", Signal::kTxBytes},
    {"outdiscards", Signal::kTxDiscards},
});

class SwitchTablesParser : public RuledTableParser {
 public:
  using RuledTableParser::RuledTableParser;

 protected:
  bool Recognise() override {
    const bool counters = std::ranges::any_of(
        kCounterColumns, [&](const CounterColumn& column) { return Has(column.heading); });
    return ((Has("iface") || Has("port")) && (counters || Has("rx power") || Has("neighbor port id"))) ||
           Has("pfc0") || Has("storm detected/restored") || Has("remoteportid") || HasAliases();
  }

  Result<bool> ReadRow(const Line& line) override {
    static const Pattern kPort(R"(^([A-Za-z][\w/.-]*\d)(?::\d+)?$)");
    const auto name = kPort.Find(FirstCell());
    if (!name) return false;
    const std::string port_name = FullPortName((*name)[1]);
    if (Has("remoteportid") || Has("neighbor port id")) {
      const bool sonic = Has("remoteportid");
      AddNeighbour({.local_port = port_name,
                    .system_name = std::string(Cell(sonic ? "remotedevice" : "neighbor device id")),
                    .port_id = std::string(Cell(sonic ? "remoteportid" : "neighbor port id")),
                    .port_description = std::string(Cell("remoteportdescr")),
                    .line = line.number},
                   sink());
      return true;
    }
    if (HasAliases()) {
      ReadAlias(port_name, line.number);
      return true;
    }
    // A row that was cut may end inside a number.
    if (!RowIsWhole() && !Has("priority")) return line.Malformed(Trim(line.text), "a cell in each column");
    const RefIndex port = sink().Ref({.kind = RefKind::kPort, .netdev = port_name}, line.number);
    AddLight(sink(), port, Signal::kRxPower, ParseQuantity(Cell("rx power")), line.number);
    AddLight(sink(), port, Signal::kTxPower, ParseQuantity(Cell("tx power")), line.number);
    ReadCounters(port, line.number);
    return true;
  }

 private:
  // `show interfaces status`, `description` and `alias`.
  bool HasAliases() const { return Has("alias") && (Has("interface") || Has("name")); }

  // SONiC gives its neighbours the alias of a port, and counts under its name.
  void ReadAlias(const std::string& name, std::uint32_t line) {
    const std::string_view alias = Cell("alias");
    const RefIndex port = sink().Ref({.kind = RefKind::kPort,
                                      .name = alias == "N/A" || alias == name ? "" : std::string(alias),
                                      .netdev = name},
                                     line);
    if (const std::string_view state = Cell("oper"); state == "up" || state == "down")
      sink().Snapshot(port, Signal::kLinkUp, state == "up" ? 1 : 0, line);
  }

  void ReadCounters(RefIndex port, std::uint32_t line) {
    // With -p the counts are of that period alone, and two of them give no rate.
    const bool cumulative = !ContainsAny(sink().command(), {" -p", "--period"});
    for (const CounterColumn& column : kCounterColumns) {
      if (const std::optional<double> count = ParseGroupedCount(Cell(column.heading)); count && cumulative)
        sink().Snapshot(port, column.signal, *count * column.scale, line,
                        fmt::format("{}{}{}", column.heading, Cell("txq"), Cell("priority")));
    }
    for (int priority = 0; priority < 8 && Has("port rx"); ++priority) {
      const std::string heading = fmt::format("pfc{}", priority);
      sink().Snapshot(port, Signal::kPauseFramesReceived, ParseGroupedCount(Cell(heading)), line, heading);
    }
    if (const std::string_view state = Cell("state"); state == "U" || state == "D")
      sink().Snapshot(port, Signal::kLinkUp, state == "U" ? 1 : 0, line);
    // More storms detected than restored does not mean that one goes on. Only the status does.
    if (const std::string_view status = Cell("status"); status == "stormed" || status == "operational")
      sink().Snapshot(port, Signal::kPauseStorm, status == "stormed" ? 1 : 0, line, FirstCell());
  }
};

}  // namespace

const TextFormat kSwitchTables{.name = "switch-table", .make = MakeParser<SwitchTablesParser>};

}  // namespace walkdown::inline formats
