// `chronyc tracking`, and the log of ptp4l or phc2sys, whose offsets are nanoseconds:
//
//     System time     : 0.000012 seconds fast of NTP time
//     Leap status     : Not synchronised
//     ptp4l[5374.018]: master offset -23 s2 freq +1234 path delay 512
#include "base/text.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class ClockToolsParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kSystemTime(R"(^System time\s*: ([\d.]+) seconds (fast|slow))");
    static const Pattern kServo(
        R"((?:(\S+) )?(?:ptp4l|phc2sys)\[[\d.]+\]: .*?(?:offset +(-?\d+) s(\d)|rms +(\d+) max))");
    const std::string_view text = Trim(line.text);
    if (const auto offset = text.starts_with("System time") ? kSystemTime.Find(text) : std::nullopt) {
      const double seconds = ParseDouble((*offset)[1]).value_or(0);
      Add({}, Signal::kClockOffset, (*offset)[2] == "fast" ? seconds : -seconds, line);
    } else if (text.starts_with("Leap status")) {
      // A host with no source shows an offset of zero.
      Add({}, Signal::kClockSynced, text.contains("Not synchroni") ? 0 : 1, line);
    } else if (const auto servo = text.contains(" freq ") ? kServo.Find(text) : std::nullopt) {
      // In syslog, the word before the program is the host.
      const std::string_view host = (*servo)[1];
      Add(host, Signal::kClockOffset, ParseDouble((*servo)[(*servo)[2].empty() ? 4 : 2]).value_or(0) / 1e9,
          line);
      if (!(*servo)[3].empty()) Add(host, Signal::kClockSynced, (*servo)[3] >= "2" ? 1 : 0, line);
    } else {
      return false;
    }
    return true;
  }

 private:
  void Add(std::string_view host, Signal signal, double value, const Line& line) {
    sink().Sample(sink().Ref({.device = std::string(host)}, line.number), signal, value, line.number,
                  "clock tool");
  }
};

}  // namespace

const TextFormat kClockTools{.name = "clock-tool", .make = MakeParser<ClockToolsParser>};

}  // namespace walkdown::inline formats
