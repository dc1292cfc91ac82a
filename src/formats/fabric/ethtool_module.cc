// `ethtool -m`. The output does not name its interface; the command or the file's name has to.
//
//     Identifier                                : 0x1e (QSFP+ or later with CMIS)
//     Rcvr signal avg optical power (Channel 1) : 1.7017 mW / 2.31 dBm
//     Laser rx power low warning threshold      : 0.2570 mW / -5.90 dBm
#include "base/text.h"
#include "formats/fabric/interface_of_output.h"
#include "formats/fabric/optics.h"
#include "formats/registry.h"
#include "model/evidence/graph.h"

namespace walkdown::inline formats {
namespace {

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
      interface_ = InterfaceOfOutput(sink(), line.number);
      return true;
    }
    if (interface_ && text.starts_with("Vendor SN")) {
      sink().Property(*interface_, kSerialNumber, After(text, ":"), line.number);
      return true;
    }
    if (!text.contains(" mW")) return false;
    const std::string key = Lower(Trim(Before(text, ":")));
    const std::optional<Signal> signal = OpticalSignal(key);
    if (!signal) return false;
    const std::string_view reading = Trim(After(text, "mW /"));
    const std::optional<double> dbm = reading.starts_with("-inf") ? kDarkDbm : ParseQuantity(reading);
    if (!dbm || !reading.ends_with("dBm")) return line.Malformed(Trim(After(text, ":")), "'n mW / n dBm'");
    if (interface_) AddLight(sink(), *interface_, *signal, dbm, line.number, key);
    return true;
  }

 private:
  std::optional<RefIndex> interface_;
};

}  // namespace

const TextFormat kEthtoolModule{.name = "ethtool-m", .make = MakeParser<EthtoolModuleParser>};

}  // namespace walkdown::inline formats
