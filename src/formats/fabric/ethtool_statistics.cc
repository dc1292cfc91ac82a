// `ethtool -S`, for mlx5 and ionic, and the CRC count of others. `tx_bytes` leaves out RDMA, so only the
// port's own counters are read.
//
//     NIC statistics:
//          rx_crc_errors_phy: 17
//          tx_prio3_pause_duration: 1500
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/fabric/ethtool_statistics.h"
#include "formats/fabric/interface_of_output.h"
#include "formats/fabric/pasted_line.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "model/catalogue/hardware_norms.h"

namespace walkdown::inline formats {
namespace {

constexpr auto kStatistics = std::to_array<Statistic>({
    {"rx_crc_errors_phy", Signal::kFrameErrors},
    {"rx_symbol_err_phy", Signal::kSymbolErrors},
    {"rx_corrected_bits_phy", Signal::kCorrectedBits},
    {"link_down_events_phy", Signal::kLinkDowns},
    {"tx_bytes_phy", Signal::kTxBytes},
    {"tx_prio#_pause_duration", Signal::kPauseSent, 1e-6},
    {"rx_prio#_pause_duration", Signal::kPauseReceived, 1e-6},
    {"tx_global_pause_duration", Signal::kPauseSent, 1e-6},
    {"rx_global_pause_duration", Signal::kPauseReceived, 1e-6},
    {"outbound_pci_stalled_wr_events", Signal::kPcieStalls},
    {"frames_rx_bad_fcs", Signal::kFrameErrors},
    {"octets_tx_ok", Signal::kTxBytes},
    {"tx_pripause_#_1us_count", Signal::kPauseSent, 1e-6},
    {"rx_pripause_#_1us_count", Signal::kPauseReceived, 1e-6},
});

// Other drivers' names for frames with a bad checksum. The agent has these from /sys.
constexpr auto kOtherCrcStatistics = std::to_array<Statistic>({
    {"rx_crc_errors", Signal::kFrameErrors},
    {"port.rx_crc_errors", Signal::kFrameErrors},
    {"rx_crc_errors.nic", Signal::kFrameErrors},
    {"rx_fcs_errors", Signal::kFrameErrors},
    {"rx_fcs_err_frames", Signal::kFrameErrors},
});

const Statistic* FindPastedStatistic(const std::string& name) {
  const auto* const found = std::ranges::find(kOtherCrcStatistics, name, &Statistic::name);
  return found == kOtherCrcStatistics.end() ? FindStatistic(name) : found;
}

class EthtoolStatisticsParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = AsToolPrinted(line.text);
    if (text == "NIC statistics:") return true;
    const std::string_view name = Before(text, ":");
    // Output that went through grep has no heading.
    const Statistic* const statistic = name.size() < 40 && name.size() < text.size() && name.contains('_')
                                           ? FindPastedStatistic(Lower(name))
                                           : nullptr;
    if (statistic == nullptr) return false;
    const std::string_view digits = Trim(After(text, ":"));
    const std::optional<double> count =
        std::ranges::all_of(digits, IsDigit) ? ParseDouble(digits) : std::nullopt;
    if (!count) return line.Malformed(digits, "a count");
    if (!std::exchange(started_, true)) interface_ = InterfaceOfOutput(sink(), line.number);
    const bool of_errors =
        statistic->signal == Signal::kFrameErrors || statistic->signal == Signal::kSymbolErrors;
    if (interface_) {
      sink().Snapshot(*interface_, statistic->signal, *count * statistic->scale, line.number, Lower(name));
    } else if (of_errors && *count >= kHeavyErrorCount) {
      sink().Condition(sink().Ref({}, line.number), "link.errors"_cause, Weight::kSymptom, SingleSpaced(text),
                       line.number, "has an interface that has counted many errors");
    }
    return true;
  }

 private:
  bool started_ = false;
  std::optional<RefIndex> interface_;
};

}  // namespace

const Statistic* FindStatistic(std::string name) {
  if (const std::size_t digit = name.find_first_of("01234567"); digit != std::string::npos) name[digit] = '#';
  const auto* const found = std::ranges::find(kStatistics, name, &Statistic::name);
  return found == kStatistics.end() ? nullptr : found;
}

const TextFormat kEthtoolStatistics{.name = "ethtool-S", .make = MakeParser<EthtoolStatisticsParser>};

}  // namespace walkdown::inline formats
