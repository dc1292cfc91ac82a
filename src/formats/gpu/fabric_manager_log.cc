// NVIDIA Fabric Manager's log. Its times have no zone.
//
//     [Feb 27 2025 15:10:02] [ERROR] [tid 12727] detected NVSwitch non-fatal error 12028 on fid 0 on NVSwitch
//     ...
#include <fmt/format.h>

#include "base/text.h"
#include "formats/host/kernel_message.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
namespace {

class FabricManagerLogParser : public Parser {
 public:
  explicit FabricManagerLogParser(Sink& sink) : Parser(sink), messages_(sink) {}

  Result<bool> Feed(const Line& line) override {
    static const Pattern kPrefix(R"(^\s*\[(\w{3} +\d\d?) (\d{4}) ([\d:]{8})\] \[\w+\] \[tid \d+\] )");
    const auto prefix = line.text.contains("] [tid ") ? kPrefix.Find(line.text) : std::nullopt;
    if (!prefix) return false;
    sink().Ref({}, line.number);
    // The weekday is not read.
    const std::string date = fmt::format("Mon {} {} {}", (*prefix)[1], (*prefix)[3], (*prefix)[2]);
    std::string_view when = date;
    TRY(messages_.Read({.number = line.number,
                        .message = Trim(Rest(line.text, (*prefix)[0])),
                        .stamp = TakeCalendarTime(when).value_or(Stamp{})}));
    return true;
  }

 private:
  KernelMessages messages_;
};

}  // namespace

const TextFormat kFabricManagerLog{
    .name = "fabric-manager-log", .make = MakeParser<FabricManagerLogParser>, .is_log = true};

}  // namespace walkdown::inline formats
