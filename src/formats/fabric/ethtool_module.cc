// `ethtool -m`. The output does not name its interface; the command or the file's name has to.
//
//     Identifier                                : 0x1e (QSFP+ or later with CMIS)
//     Rcvr signal avg optical power (Channel 1) : 1.7017 mW / 2.31 dBm
//     Laser rx power low warning threshold      : 0.2570 mW / -5.90 dBm
#include "base/text.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown {
namespace {

// ethtool prints -40 or -inf for a lane with no light, which on most modules is a lane that is not in use.
constexpr double kDarkDbm = -40;

std::optional<Signal> OpticalSignal(const std::string& key) {
  if (key == "laser rx power low warning threshold") return Signal::kRxPowerFloor;
  if (key == "laser output power low warning threshold") return Signal::kTxPowerFloor;
  if (key.starts_with("rcvr signal avg optical power") ||
      key.starts_with("receiver signal average optical power")) {
    return Signal::kRxPower;
  }
  if (key.starts_with("transmit avg optical power") || key == "laser output power") return Signal::kTxPower;
  return std::nullopt;
}

class EthtoolModuleParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = Trim(line.text);
    if (text.starts_with("Identifier") && Trim(After(text, ":")).starts_with("0x")) {
      interface_ = Interface(line.number);
      return true;
    }
    if (!text.contains(" mW")) return false;
    const std::string key = Lower(Trim(Before(text, ":")));
    const std::optional<Signal> signal = OpticalSignal(key);
    if (!signal) return false;
    const std::string_view reading = Trim(After(text, "mW /"));
    const std::optional<double> dbm = reading.starts_with("-inf") ? kDarkDbm : ParseQuantity(reading);
    if (!dbm || !reading.ends_with("dBm")) return line.Malformed(Trim(After(text, ":")), "'n mW / n dBm'");
    if (interface_ && *dbm > kDarkDbm) sink().Sample(*interface_, *signal, *dbm, line.number, key);
    return true;
  }

 private:
  std::optional<RefIndex> Interface(std::uint32_t line) {
    static const Pattern kInCommand(R"((?:-m|--module-info|--dump-module-eeprom)\s+([\w./-]+)\s*(?:$|\|))");
    static const Pattern kInFileName(R"((?:^|[_.-])((?:en[ops]|eth|rdma|swp|ib)\d[a-z\d]*)(?:[_.-]|$))");
    auto match = kInCommand.Find(sink().command());
    if (!match) match = kInFileName.Find(FileName(sink().out().report.path));
    if (match) return sink().Ref({.kind = RefKind::kInterface, .netdev = std::string((*match)[1])}, line);
    sink().Report(
        line,
        "these readings name no interface: keep the command line above them, or put it in the file's name");
    return std::nullopt;
  }

  std::optional<RefIndex> interface_;
};

}  // namespace

const TextFormat kEthtoolModule{.name = "ethtool-m", .make = MakeParser<EthtoolModuleParser>};

}  // namespace walkdown
