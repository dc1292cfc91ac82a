// `mlxlink -d DEVICE`, with -m for the module and -c for the counters. "Physical state" may look unfinished
// on a live link, so only "State" is read.
//
//     Operational Info
//     State                   : Active
//     Recommendation          : Bad signal integrity
//     Rx Power Current [dBm]  : 2.151,2.543 [-6.904..5]
#include <fmt/format.h>

#include "base/text.h"
#include "formats/fabric/infiniband_names.h"
#include "formats/fabric/interface_of_output.h"
#include "formats/fabric/optics.h"
#include "formats/fabric/pasted_line.h"
#include "formats/registry.h"
#include "model/evidence/graph.h"
#include "model/observations/adapter_properties.h"

namespace walkdown::inline formats {
namespace {

// IEEE 802.3 and InfiniBand both allow one wrong bit in 1e12 after correction.
constexpr double kMlxlinkAllowedBer = 1e-12;
// InfiniBand retries on the link itself, which mends an effective rate of up to about this.
constexpr double kMlxlinkRetriedBer = 1e-8;

class MlxlinkParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = AsToolPrinted(line.text);
    const bool heading = text == "Operational Info" || text == "Troubleshooting Info" ||
                         text == "Physical Counters and BER Info";
    // Output that went through grep has no heading.
    const bool telling =
        heading || text.starts_with("Status Opcode") || text.starts_with("Effective Physical");
    if (text == "Operational Info" || (telling && !started_)) {
      nic_ = InterfaceOfOutput(sink(), line.number);
      started_ = true;
      up_.reset();
      lane_rate_.reset();
    }
    if (heading) return true;
    if (!started_ || !text.contains(':')) return false;
    const std::string key = Lower(Trim(Before(text, ":")));
    const std::string_view value = Trim(After(text, ":"));
    if (key == "state") up_ = value == "Active";
    if (key == "speed") lane_rate_ = LaneRateOfGeneration(After(value, "IB-"));
    if (key == "recommendation") {
      ReadRecommendation(value, line.number);
    } else if (key == "effective physical ber" || key == "symbol ber") {
      ReadErrorRatio(text, key == "symbol ber" || !lane_rate_, line.number);
    } else {
      return (nic_ && ReadField(*nic_, key, value, line.number)) || telling;
    }
    return true;
  }

 private:
  bool ReadField(RefIndex nic, const std::string& key, std::string_view value, std::uint32_t line) {
    if (key == "state") {
      sink().Snapshot(nic, Signal::kLinkUp, up_ == true ? 1 : 0, line);
    } else if (key == "speed") {
      sink().Property(nic, "link speed", value, line);
      if (up_ == true && value.contains('G'))
        sink().Snapshot(nic, Signal::kLinkRate, ParseQuantity(value), line);
    } else if (key == "width") {
      const std::optional<double> lanes = up_ == true ? ParseQuantity(value) : std::nullopt;
      sink().Snapshot(nic, Signal::kLinkWidth, lanes, line);
      if (lanes && lane_rate_) sink().Snapshot(nic, Signal::kLinkRate, *lanes * *lane_rate_, line);
    } else if (key == "fec") {
      sink().Property(nic, "FEC", value, line);
    } else if (key == "firmware version") {
      sink().Property(nic, kNicFirmwareProperty, value, line);
    } else if (key == "vendor serial number") {
      sink().Property(nic, kSerialNumber, value, line);
    } else if (key == "effective physical errors" || key == "symbol errors") {
      sink().Snapshot(nic, Signal::kSymbolErrors, ParseDouble(value), line, key);
    } else if (key == "link down counter") {
      sink().Snapshot(nic, Signal::kLinkDowns, ParseDouble(value), line, key);
    } else if (key == "rx power current [dbm]") {
      ReadLanes(nic, Signal::kRxPower, Signal::kRxPowerFloor, value, line);
    } else if (key == "tx power current [dbm]") {
      ReadLanes(nic, Signal::kTxPower, Signal::kTxPowerFloor, value, line);
    } else {
      return false;
    }
    return true;
  }

  RefIndex Subject(std::uint32_t line) { return nic_ ? *nic_ : sink().Ref({}, line); }

  // The firmware's own diagnosis. An unused port is unplugged, closed, or hears no partner.
  void ReadRecommendation(std::string_view value, std::uint32_t line) {
    const std::string advice = Lower(value);
    if (ContainsAny(advice, {"no issue", "unplugged", "close", "n/a"})) return;
    if (advice.contains("signal integrity") && up_ != false) {
      sink().Condition(Subject(line), "link.errors"_cause, Weight::kMinor, value, line,
                       "has a link with a bad signal, by its firmware's own test");
    } else if (up_ != true) {
      const bool of_cable = ContainsAny(
          advice, {"signal integrity", "cable", "module", "power budget", "temperature", "bus stuck"});
      sink().Condition(Subject(line), "link.down"_cause, of_cable ? Weight::kMinor : Weight::kSymptom, value,
                       line, "has no link");
    }
  }

  // The ratio is a mean since the counters were cleared, so the errors may have ended.
  void ReadErrorRatio(std::string_view text, bool after_retries, std::uint32_t line) {
    const std::optional<double> ratio = ParseDouble(Trim(After(text, ":")));
    if (up_ != false && ratio > (after_retries ? kMlxlinkAllowedBer : kMlxlinkRetriedBer) && ratio < 1)
      sink().Condition(Subject(line), "link.errors"_cause, Weight::kSymptom, SingleSpaced(text), line,
                       "has had more uncorrected bit errors than a link may have");
  }

  void ReadLanes(RefIndex nic, Signal power, Signal floor, std::string_view value, std::uint32_t line) {
    int lane = 0;
    for (const std::string_view dbm : Split(Before(value, "["), ','))
      AddLight(sink(), nic, power, ParseQuantity(dbm), line, fmt::format("lane {}", ++lane));
    AddLight(sink(), nic, floor, ParseQuantity(Before(After(value, "["), "..")), line);
  }

  bool started_ = false;
  std::optional<RefIndex> nic_;
  std::optional<bool> up_;
  std::optional<double> lane_rate_;  // Set on InfiniBand.
};

}  // namespace

const TextFormat kMlxlink{.name = "mlxlink", .make = MakeParser<MlxlinkParser>};

}  // namespace walkdown::inline formats
