// Plain `ethtool`. From Linux 5.9 a driver may add why there is no link.
//
//     Settings for rdma0:
//             Advertised link modes:  100000baseCR4/Full
//                                     200000baseCR4/Full
//             Speed: 200000Mb/s
//             Link detected: no (Bad signal integrity, Large number of physical errors)
#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "formats/fabric/interface_of_output.h"
#include "formats/fabric/pasted_line.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

// A slower port is for management, and carries no job.
constexpr double kSlowestDataPortGigabits = 10;

class EthtoolSettingsParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = AsToolPrinted(line.text);
    if (text.starts_with("Settings for ") && text.ends_with(':')) {
      port_ = {.netdev = std::string(Trim(Before(After(text, "for "), ":")))};
      return true;
    }
    if (text.starts_with("Link detected:")) {
      ReadLink(text, line.number);
      return true;
    }
    if (text.starts_with("Speed:") && (text.ends_with("Mb/s") || text.ends_with("Unknown!"))) {
      port_.megabits = ParseQuantity(After(text, ":"));
      port_.speed_line = line.number;
      return true;
    }
    if (port_.netdev.empty()) return false;
    if (text.starts_with("Lanes:")) port_.lanes = ParseQuantity(After(text, ":"));
    return ReadModes(text);
  }

  // A speed is printed only for a link that is up, so `grep Speed` says that much.
  void Finish() override {
    if (port_.megabits) AddSpeed(Subject(port_.speed_line));
  }

 private:
  struct Settings {
    std::string netdev;
    std::optional<double> megabits;
    std::optional<double> lanes;
    std::uint32_t speed_line = 0;
    std::set<std::string> own_modes;
    double best_shared_megabits = 0;
  };
  enum class Modes : std::uint8_t { kNone, kOwn, kPartners };

  bool ReadModes(std::string_view text) {
    if (text.contains(':')) {
      modes_ = Modes::kNone;
      if (text.starts_with("Advertised link modes:")) modes_ = Modes::kOwn;
      if (text.starts_with("Link partner advertised link modes:")) modes_ = Modes::kPartners;
      text = After(text, ":");
    }
    if (modes_ == Modes::kNone || !text.contains("base")) return false;
    for (const std::string_view mode : Words(text)) {
      if (modes_ == Modes::kOwn) {
        port_.own_modes.emplace(mode);
      } else if (port_.own_modes.contains(std::string(mode))) {
        port_.best_shared_megabits = std::max(port_.best_shared_megabits, ParseQuantity(mode).value_or(0));
      }
    }
    return true;
  }

  std::optional<RefIndex> Subject(std::uint32_t line) {
    if (port_.netdev.empty()) return InterfaceOfOutput(sink(), line);
    return sink().Ref({.kind = RefKind::kInterface, .netdev = port_.netdev}, line);
  }

  void ReadLink(std::string_view text, std::uint32_t line) {
    const bool up = Trim(After(text, ":")).starts_with("yes");
    const std::optional<RefIndex> port = Subject(line);
    if (port) sink().Snapshot(*port, Signal::kLinkUp, up ? 1 : 0, line);
    if (up) AddSpeed(port);
    // An unused port has no cable or no partner. These need a module or a signal, so the port is meant to
    // work.
    if (!up && ContainsAny(text, {"(Link training", "(Logical mismatch", "(Bad signal", "(Cable issue",
                                  "(EEPROM", "(Calibration", "(Power budget", "(Overheat", "(Module"})) {
      sink().Condition(port ? *port : sink().Ref({}, line), "link.down"_cause, Weight::kMinor,
                       SingleSpaced(text), line, "has a cable and no link");
    }
    port_ = {};
  }

  void AddSpeed(std::optional<RefIndex> port) {
    if (!port || !port_.megabits) return;
    const double gigabits = *port_.megabits / 1e3;
    const double best = port_.best_shared_megabits / 1e3;
    sink().Property(*port, "link speed", fmt::format("{}G", gigabits), port_.speed_line);
    sink().Snapshot(*port, Signal::kLinkRate, gigabits, port_.speed_line);
    sink().Snapshot(*port, Signal::kLinkWidth, port_.lanes, port_.speed_line);
    if (gigabits < best) {
      sink().Condition(*port, "link.degraded"_cause,
                       best >= kSlowestDataPortGigabits ? Weight::kMinor : Weight::kWarning,
                       fmt::format("Speed: {}Mb/s", *port_.megabits), port_.speed_line,
                       fmt::format("runs at {} Gb/s, although both its ends advertise {}", gigabits, best));
    }
  }

  Settings port_;
  Modes modes_ = Modes::kNone;
};

}  // namespace

const TextFormat kEthtoolSettings{.name = "ethtool", .make = MakeParser<EthtoolSettingsParser>};

}  // namespace walkdown::inline formats
