// `rocm-smi --json`, and `amd-smi` with `list`, `static`, `metric` or `bad-pages` and --json:
//
//     {"card0": {"PCI Bus": "0000:1E:00.0", "sclk clock speed:": "(300Mhz)", "GPU use (%)": "0"}, "system":
//     {...}}
//     {"gpu_data": [{"gpu": 0, "usage": {"gfx_activity": {"value": 97, "unit": "%"}}}]}
#include <fmt/format.h>

#include "base/text.h"
#include "formats/gpu/amd_memory.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/tree.h"
#include "model/evidence/graph.h"

namespace walkdown::inline formats {
namespace {

struct AmdField {
  std::string_view rocm_key;
  std::string_view amd_path;
  Signal signal;
  double scale = 1;
};

constexpr auto kFields = std::to_array<AmdField>({
    {"sclk clock speed:", "clock.gfx_0.clk", Signal::kSmClock},
    {"Temperature (Sensor junction) (C)", "temperature.hotspot", Signal::kGpuTemperature},
    {"Temperature (Sensor memory) (C)", "temperature.mem", Signal::kMemoryTemperature},
    {"Average Graphics Package Power (W)", "power.average_socket_power", Signal::kGpuPower},
    {"Current Socket Graphics Package Power (W)", "power.socket_power", Signal::kGpuPower},
    {"Max Graphics Package Power (W)", "limit.socket_power", Signal::kPowerLimit},
    {"GPU use (%)", "usage.gfx_activity", Signal::kGpuUtilisation, 0.01},
    {"PCIe Replay Count", "pcie.replay_count", Signal::kPcieReplays},
    {"", "pcie.width", Signal::kPcieWidth},
    {"", "ecc.total_uncorrectable_count", Signal::kUncorrectableEcc},
});

// A counter needs its date to give a rate. Gauges stay snapshots, which the rules compare with their peers.
void AddReading(const AmdField& field, std::optional<double> value, RefIndex gpu, std::uint32_t line,
                Sink& sink) {
  const bool counter = Describe(field.signal).type == SignalType::kCounter;
  if (value) sink.Sample(gpu, field.signal, *value * field.scale, line, {}, counter ? sink.now() : Stamp{});
}

class RocmSmiParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override {
    for (const auto& [name, card] : root.Members()) {
      const std::optional<int> index = name.starts_with("card") ? ParseInt(name.substr(4)) : std::nullopt;
      if (!index) continue;
      const std::uint32_t line = LineWith(fmt::format("\"{}\"", name));
      const RefIndex gpu = sink().Ref(
          {.kind = RefKind::kGpu, .pci = ParsePciAddress(card["PCI Bus"].Text()), .index = index}, line);
      sink().Add<Attribute>(
          {{Trait::kModel, card[card["Card Series"] ? "Card Series" : "Card series"].Text()}, gpu});
      sink().Property(gpu, kSerialNumber, card["Serial Number"].Text(), line);
      sink().Property(gpu, "VBIOS", card["VBIOS version"].Text(), line);
      sink().Property(gpu, "driver", root["system"]["Driver version"].Text(), line);
      for (const AmdField& field : kFields) {
        const std::string text = card[field.rocm_key].Text();
        AddReading(field, ParseQuantity(text.starts_with('(') ? text.substr(1) : text), gpu, line, sink());
      }
    }
  }
};

class AmdSmiParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override {
    for (const Value entry : (root["gpu_data"] ? root["gpu_data"] : root).Items()) {
      const std::optional<int> index = ParseInt(entry["gpu"].Text());
      if (!index) continue;
      const std::uint32_t line = LineWith(fmt::format("\"gpu\": {},", *index));
      const Value address = entry["bdf"] ? entry["bdf"] : entry["bus"]["bdf"];
      const RefIndex gpu = sink().Ref({.kind = RefKind::kGpu,
                                       .name = entry["uuid"].Text(),
                                       .pci = ParsePciAddress(address.Text()),
                                       .index = index},
                                      line);
      sink().Add<Attribute>({{Trait::kModel, entry["asic"]["market_name"].Text()}, gpu});
      sink().Property(gpu, kSerialNumber, entry["board"]["product_serial"].Text(), line);
      sink().Property(gpu, "driver", entry["driver"]["version"].Text(), line);
      for (const AmdField& field : kFields) {
        Value reading = entry;
        for (const std::string_view key : Split(field.amd_path, '.')) reading = reading[key];
        AddReading(field, (reading["value"] ? reading["value"] : reading).Number(), gpu, line, sink());
      }
      for (const auto& [name, count] : entry["ecc"].Members())
        JudgeAmdCount(name, count.Number(), fmt::format("{}: {}", name, count.Text()), gpu, line, sink());
      for (const std::string_view list : {"pending", "un_res"}) {
        const Value page = entry[list].First();
        const std::string status = page["status"].Text();
        JudgeAmdPage(status, fmt::format("page {}: {}", page["page_address"].Text(), status), gpu, line,
                     sink());
      }
    }
  }
};

bool ClaimsRocmSmi(std::string_view head) {
  static const Pattern kStart(R"(^\s*\{\s*"card\d+"\s*:)");
  return kStart.Find(head).has_value();
}

bool ClaimsAmdSmi(std::string_view head) {
  static const Pattern kStart(R"(^\s*(?:\{\s*"gpu_data"\s*:|\[\s*\{\s*"gpu"\s*:\s*\d))");
  return kStart.Find(head).has_value();
}

}  // namespace

const TextFormat kRocmSmi{"rocm-smi", ClaimsRocmSmi, MakeParser<RocmSmiParser>};
const TextFormat kAmdSmi{"amd-smi", ClaimsAmdSmi, MakeParser<AmdSmiParser>};

}  // namespace walkdown::inline formats
