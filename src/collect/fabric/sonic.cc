// A SONiC switch's ASIC, through its `show` commands. Each starts a Python interpreter, so one runs in each
// pass. Most of their columns are read as `explain` reads them, and the rest here:
//
//     Egress shared pool occupancy per unicast queue:
//            Port    UC0    UC1
//     -----------  -----  -----
//       Ethernet0      0  14208
#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "collect/fabric/dropped_packets.h"
#include "collect/fabric/link_families.h"
#include "collect/programs.h"
#include "collect/registry.h"
#include "formats/read_source.h"
#include "formats/ruled_table.h"
#include "formats/table.h"

/// @collectors `sonic`
/// Every 16 s it reads counters, queue drops, WRED, watermarks, PFC and its watchdog, pre-FEC error rates and
/// What Just Happened, with one `show` command at a time. It is tested on made-up output in the layout of
/// SONiC's own tests.

namespace walkdown::inline collect {
namespace {

constexpr auto kCommands = std::to_array<std::string_view>(
    {"show interfaces counters", "show queue counters", "show pfc counters", "show pfcwd stats",
     "show queue wredcounters", "show interfaces counters fec-stats", "show queue watermark unicast"});
constexpr int kQueues = 8;

class OtherColumns : public RuledTableParser {
 public:
  OtherColumns(Sink& sink, const NodeFacts& node, CollectorOutput& out)
      : RuledTableParser(sink), node_(node), out_(out) {}

 protected:
  bool Recognise() override { return Has("uc0") || Has("fec_pre_ber") || Has("port tx"); }

  Result<bool> ReadRow(const Line&) override {
    if (!FirstCell().starts_with("Ethernet")) return false;
    const LabelSet port =
        LabelsOfInterface(node_, {.kind = RefKind::kPort, .netdev = std::string(FirstCell())});
    out_.Add(kLinkPreFecErrors, port, ParseDouble(Cell("fec_pre_ber")));
    for (int queue = 0; queue < kQueues; ++queue) {
      out_.Add(kQueueWatermark, port.With("queue", fmt::format("UC{}", queue)),
               ParseGroupedCount(Cell(fmt::format("uc{}", queue))));
      out_.Add(kLinkPauseFramesSent, port.With("priority", std::to_string(queue)),
               ParseGroupedCount(Cell(fmt::format("pfc{}", queue))));
    }
    return true;
  }

 private:
  const NodeFacts& node_;
  CollectorOutput& out_;
};

// The parser's variants are "pfc3", "Ethernet0:3", "drop/pktsUC3" and "tx_drp".
LabelSet Labelled(const LabelSet& port, std::string_view variant) {
  if (variant.starts_with("pfc")) return port.With("priority", variant.substr(3));
  if (variant.starts_with("Ethernet")) return port.With("queue", After(variant, ":"));
  return port.With("counted_by", variant.empty() ? "asic" : Before(variant, "/"))
      .With("queue", After(variant, "/pkts"));
}

class SonicCollector : public Collector {
 public:
  explicit SonicCollector(const CollectorSetup& setup) : Collector(setup), programs_(setup) {}

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    if (!fs().Exists("etc/sonic/sonic_version.yml")) return Absent("this is not SONiC");
    const std::size_t turn = passes_++ % (kCommands.size() + 1);
    if (turn < kCommands.size()) {
      answers_.at(turn) = Read(kCommands.at(turn), node);
    } else {
      drops_ = {.time = out.time};
      dropped_.Poll(programs_, {"show", "what-just-happened", "poll"}, drops_);
    }
    for (std::size_t i = 0; i < answers_.size(); ++i) {
      for (Measurement measurement : answers_.at(i).measurements) {
        // Most of a switch's thousands of queues never drop a packet, and the port's own count says so.
        measurement.streamed =
            i == turn && (measurement.value > 0 || measurement.labels.Get("queue").empty() ||
                          measurement.family->type() == MetricType::kGauge);
        out.measurements.push_back(std::move(measurement));
      }
    }
    out.Take(drops_);
    drops_.records.clear();
    // The other commands come with some releases and some ASICs only.
    if (const std::optional<Error>& failure = answers_.front().gap) return std::unexpected(*failure);
    return {};
  }

 private:
  CollectorOutput Read(std::string_view command, const NodeFacts& node) {
    CollectorOutput answer;
    const std::vector<std::string_view> words = Words(command);
    const Result<std::string> text = programs_.Run({words.begin(), words.end()});
    if (!text) return {.gap = text.error()};
    ByteStream stream = ByteStream::Of(*text);
    Observations said = ReadSource("show", stream);
    for (const RawSeries& series : said.series) {
      const PartRef port{.kind = RefKind::kPort, .netdev = said.ref(series.subject).netdev};
      answer.Add(series.signal, Labelled(LabelsOfInterface(node, port), series.variant),
                 series.values.back());
    }
    Sink sink(said);
    OtherColumns others(sink, node, answer);
    for (const std::string_view line : Split(*text, '\n')) std::ignore = others.Feed({.text = line});
    if (answer.measurements.empty())
      answer.Gap({.message = fmt::format("`{}` printed no table that is known here", command)});
    return answer;
  }

  Programs programs_;
  std::size_t passes_ = 0;
  std::array<CollectorOutput, kCommands.size()> answers_;
  DroppedPackets dropped_;
  CollectorOutput drops_;
};

}  // namespace

constexpr CollectorInfo kSonicCollector{
    .name = "sonic", .make = MakeCollector<SonicCollector>, .period = 2s, .deadline = 30s};

}  // namespace walkdown::inline collect
