//     Root Cause (first observed failure):
//     [0]:
//       time      : 2026-03-02_14:03:10
//       host      : node06.cluster
//       rank      : 4 (local_rank: 4)
//       exitcode  : -11 (pid: 24321)  (SIGSEGV)
//       error_file: <N/A>
//       traceback : Signal 11 (SIGSEGV) received by PID 24321
#include "formats/job/torchrun_table.h"

#include "base/text.h"
#include "formats/pattern.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {

TorchrunTable::Row TorchrunTable::Feed(const JobLine& line) {
  static const Pattern kField(
      R"(^(time|host|rank|exitcode|traceback) +: (\S+)(?: \((?:local_rank|pid): (\d+)\))?)");
  const std::string_view message = line.message;
  if (message.starts_with("Root Cause (first") || message == "Failures:" ||
      message.starts_with("==========")) {
    first_failure_ = message.starts_with("Root");
    entry_ = {};
    return message.starts_with('=') ? Row::kOther : Row::kRead;
  }
  const auto field = message.substr(0, 12).contains(" :") ? kField.Find(message) : std::nullopt;
  if (!field) return Row::kOther;
  const std::string_view key = (*field)[1];
  std::string_view value = (*field)[2];
  if (key == "traceback") return entry_.status && value != "Traceback" ? Row::kRead : Row::kOther;
  if (entry_.status || entry_.task != line.prefix.task) entry_ = {.task = line.prefix.task};
  if (key == "time") entry_.time = TakeIsoTime(value).value_or(Stamp{});
  if (key == "host") entry_.host = value;
  if (key == "rank")
    std::tie(entry_.rank, entry_.local_rank) = std::pair(ParseInt(value), ParseInt((*field)[3]));
  // Other tools print a time, a host and a rank in this form too.
  if (key != "exitcode" || (*field)[3].empty()) return Row::kOther;
  entry_.status = ParseInt(value);
  entry_.pid = ParseInt((*field)[3]);
  entry_.first_failure = first_failure_;
  return entry_.status ? Row::kCompletesEntry : Row::kOther;
}

}  // namespace walkdown::inline formats
