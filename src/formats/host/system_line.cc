//     [6781741.548779] NVRM: ...                            dmesg
//     [Thu Jul 18 16:03:54 2024] ...                        dmesg -T, in any language
//     [Mar12 14:03] ...    [  +0.000844] ...                dmesg -H
//     kern  :warn  : 2025-01-21T04:41:44,283302+00:00 ...   dmesg --decode --time-format iso
//     kern: warning: [2026-03-02T14:03:10.5Z]: ...          talosctl dmesg
//     6,3964,206764307,-;...                                /dev/kmsg
//     Feb 11 18:58:28 node06 kernel: [12.5] ...             syslog and journalctl
//     Mon 2026-03-02 14:03:10 UTC node06 kernel: ...        journalctl -o short-full, and its other formats
//     <4>1 2026-03-02T14:03:10Z node06 kernel - - - ...     RFC 5424
//     > remote/node06.log:412:...                           grep -n, in a mail
#include "formats/host/system_line.h"

#include <algorithm>

#include "base/text.h"
#include "formats/line_prefix.h"
#include "formats/pattern.h"
#include "formats/timestamps.h"

/// @formats A host's log
/// - `dmesg` may be plain, or have `-t`, `-T` in most languages, `-H`, `-d`, `--decode`, `--raw` or
///   `--time-format iso`. `/dev/kmsg` and `talosctl dmesg` are read too.
/// - syslog may be RFC 3164 or 5424, with `#012` for a line end. `journalctl -o` may have `short`,
///   `short-iso`, `short-full`, `short-monotonic`, `short-unix` or `cat`.
/// - Before those may stand grep's file name and line number, an editor's line numbers, a mail's `> ` or
///   another program's words.
/// - The host in a line wins over the prompt's. A line with an unknown prefix gets no host from the prompt,
///   unless the command prints that host's own log. If a word of the prefix is a host that another file, a
///   folder or `--host` names, the line is that host's.

namespace walkdown::inline formats {
namespace {

// No host has been up for 31 years, so a larger number is a Unix time.
constexpr double kLongestUptimeSeconds = 1e9;

void SetUptime(SystemLine& line, double seconds) {
  line.uptime = FromSeconds(seconds);
  // The wall clock is preferred: the kernel's own drifts, and stops during a suspend.
  if (line.stamp.base == ClockBase::kNone)
    line.stamp = {.base = ClockBase::kSinceBoot, .reading = Time(*line.uptime)};
}

void Consume(SystemLine& line, std::string_view prefix) { line.message = Trim(Rest(line.message, prefix)); }

bool TakeBracketedTime(SystemLine& line) {
  static const Pattern kCaller(R"(^\[ *[TC]\d+\])");
  if (!line.message.starts_with('[') || !line.message.contains(']')) return false;
  // `dmesg -d` adds the time since the last line.
  std::string_view inside = Trim(Before(Before(line.message.substr(1), "]"), "<"));
  const bool relative = inside.starts_with('+');
  if (const auto seconds =
          inside.contains('.') ? ParseDouble(inside.substr(relative ? 1 : 0)) : std::nullopt) {
    // UCX and libfabric write Unix time in the same way.
    if (*seconds < 0 || *seconds >= kLongestUptimeSeconds) return false;
    if (relative) {
      line.since_last = FromSeconds(*seconds);
    } else {
      SetUptime(line, *seconds);
    }
  } else {
    const bool has_seconds = std::ranges::count(inside, ':') > 1;
    std::optional<Stamp> stamp = TakeCalendarTime(inside);
    if (!stamp) stamp = TakeLocalisedTime(inside);
    // With seconds and no year it is some logger's.
    if (!stamp || !inside.empty() || (stamp->base == ClockBase::kHostNoYear && has_seconds) ||
        (stamp->base == ClockBase::kNone && !has_seconds))
      return false;
    if (line.stamp.base == ClockBase::kNone) line.stamp = *stamp;
  }
  line.message = Trim(After(line.message, "]"));
  if (const auto caller = line.message.starts_with('[') ? kCaller.Find(line.message) : std::nullopt)
    Consume(line, (*caller)[0]);
  line.dressed = true;
  return true;
}

// A whole record of /dev/kmsg or of RFC 5424.
bool TakeRecordHead(SystemLine& line) {
  static const Pattern kKmsg(R"(^\d+,\d+,(\d+),[^;]*;)");
  static const Pattern kRfc5424(R"(^<\d+>1 (\S+) (\S+) (\S+) \S+ \S+ (?:-|(?:\[[^\]]*\])+)(?: |$))");
  if (const auto kmsg = line.message.contains(';') ? kKmsg.Find(line.message) : std::nullopt) {
    SetUptime(line, std::min(ParseDouble((*kmsg)[1]).value_or(0) / 1e6, kLongestUptimeSeconds));
    Consume(line, (*kmsg)[0]);
    line.dressed = true;
    return true;
  }
  const auto record = line.message.starts_with('<') ? kRfc5424.Find(line.message) : std::nullopt;
  if (!record) return false;
  std::string_view time = (*record)[1];
  line.stamp = TakeIsoTime(time).value_or(Stamp{});
  if ((*record)[2] != "-") line.host = (*record)[2];
  line.program = (*record)[3];
  Consume(line, (*record)[0]);
  TakeBracketedTime(line);
  line.dressed = true;
  return true;
}

bool TakeTalosTime(SystemLine& line) {
  std::string_view rest = line.message.substr(line.message.starts_with('[') ? 1 : 0);
  const std::optional<Stamp> stamp = TakeIsoTime(rest);
  if (!stamp || !rest.starts_with("]: ")) return false;
  line.stamp = *stamp;
  line.message = Trim(rest.substr(2));
  line.dressed = true;
  return true;
}

enum class TimeStyle : std::uint8_t { kNone, kOfAnyLog, kOfSyslog };

TimeStyle TakeLeadingTime(SystemLine& line) {
  static const Pattern kWeekday(R"(^[^\s\d]{2,8} +(\d{4}-))");
  static const Pattern kZone(R"(^ (?:(UTC|GMT)|[A-Z]{3,5}|[-+]\d\d(?:\d\d)?) )");
  static const Pattern kUnix(R"(^(1\d{9}\.\d+) )");
  std::string_view rest = line.message;
  const auto weekday = kWeekday.Find(rest);
  if (weekday) rest.remove_prefix((*weekday)[0].size() - (*weekday)[1].size());
  const bool comma_fraction = rest.size() > 19 && rest[19] == ',';
  TimeStyle style = TimeStyle::kOfAnyLog;
  std::optional<Stamp> stamp = TakeIsoTime(rest);
  if (stamp) {
    line.dressed = line.dressed || (comma_fraction && stamp->base == ClockBase::kHostUtc);
    if (const auto zone = weekday ? kZone.Find(rest) : std::nullopt) {
      if (!(*zone)[1].empty()) stamp->base = ClockBase::kHostUtc;
      rest = Rest(rest, (*zone)[0]);
      style = TimeStyle::kOfSyslog;
    }
  } else if (const auto epoch = kUnix.Find(rest)) {
    stamp = Stamp{ClockBase::kHostUtc, FromUnixSeconds(ParseDouble((*epoch)[1]).value_or(0))};
    rest = Rest(rest, (*epoch)[0]);
  } else {
    stamp = TakeCalendarTime(rest);
    if (!stamp) stamp = TakeLocalisedTime(rest);
    if (!stamp) return TimeStyle::kNone;
    if (stamp->base == ClockBase::kHostNoYear) style = TimeStyle::kOfSyslog;
  }
  line.stamp = *stamp;
  line.message = Trim(rest);
  return style;
}

// "node06 kernel:". A paste may have lost the host, the time or both.
void TakeHostAndProgram(SystemLine& line, TimeStyle time) {
  static const Pattern kOfKernel(
      R"(^(?:(\w[\w.-]*) +)?(?:kern\.\w+ )?(kernel|vmkernel|systemd-networkd)(?:\[\d+\])?:)");
  static const Pattern kOfProgram(R"(^(?:(\w[\w.-]*) +)?([\w./()-]+)(\[\d+\])?:(?: |$))");
  if (const auto kernel = kOfKernel.Find(line.message)) {
    // After a time since boot, this is the kernel's own text, unless a host stands there too.
    if (line.uptime && (*kernel)[1].empty()) return;
    line.host = (*kernel)[1];
    line.program = (*kernel)[2];
    line.dressed = line.dressed || time != TimeStyle::kNone || line.host.empty() ||
                   HostLabel(std::string(line.host) + ":", false);
    Consume(line, (*kernel)[0]);
    return;
  }
  const auto program =
      time == TimeStyle::kNone && !line.uptime ? std::nullopt : kOfProgram.Find(line.message);
  if (!program) return;
  const bool has_host = !(*program)[1].empty();
  const bool has_pid = !(*program)[3].empty();
  if (time == TimeStyle::kOfSyslog ? !has_host && !has_pid : !has_host || !has_pid) return;
  line.host = (*program)[1];
  line.program = (*program)[2];
  line.dressed = line.dressed || time == TimeStyle::kOfSyslog;
  Consume(line, (*program)[0]);
}

SystemLine TakeLogPrefix(SystemLine line) {
  static const Pattern kLevel(
      R"(^(?:\w+ *: *(?:emerg|alert|crit|err|warn(?:ing)?|notice|info|debug) *: |<\d+>))");
  if (TakeRecordHead(line)) return line;
  if (const auto level = kLevel.Find(line.message)) {
    Consume(line, (*level)[0]);
    if (TakeTalosTime(line)) return line;
  }
  const TimeStyle time = TakeBracketedTime(line) ? TimeStyle::kNone : TakeLeadingTime(line);
  // What follows dmesg's own date is the message.
  if (!line.dressed || line.uptime) TakeHostAndProgram(line, time);
  TakeBracketedTime(line);
  return line;
}

}  // namespace

SystemLine Undress(const Line& line) {
  // grep's file and line, or an editor's line.
  static const Pattern kPlace(
      R"(^(?:([\w.~/-]*[/.][\w./-]*\w|messages|syslog|dmesg):)?(?:\d{1,8}(?:[:-]|\s+|(\[)))?)");
  const SystemLine whole{.number = line.number, .message = Trim(WithoutQuoteMarks(line.text))};
  const SystemLine plain = TakeLogPrefix(whole);
  const auto place =
      plain.dressed || plain.stamp.base != ClockBase::kNone ? std::nullopt : kPlace.Find(whole.message);
  if (!place || (*place)[0].empty()) return plain;
  SystemLine placed = whole;
  placed.file = (*place)[1];
  placed.message = Trim(whole.message.substr((*place)[0].size() - (*place)[2].size()));
  placed = TakeLogPrefix(placed);
  return placed.dressed || !placed.host.empty() ? placed : plain;
}

bool MayBeDressed(std::string_view text) {
  constexpr std::size_t kLongestDress = 200;
  if (text.size() < 4) return false;
  const std::string_view start = text.substr(0, kLongestDress);
  // A number or a file's name may stand before dmesg's bracket.
  const std::size_t bracket = start.find('[');
  const std::string_view inside =
      bracket == std::string_view::npos ? "" : Before(start.substr(bracket + 1), "]");
  const bool uptime =
      inside.contains('.') && inside.find_first_not_of(" 0123456789.+<>") == std::string_view::npos;
  const bool calendar = inside.size() >= 11 && inside.size() <= 56 && inside.contains(' ') &&
                        inside.contains(':') && !IsDigit(inside.front());
  const std::size_t space = start.find(' ');
  // In Chinese, Japanese and Korean, a month starts with its number.
  const bool iso_date = IsDigit(start[0]) && IsDigit(start[2]);
  const bool month = !iso_date && space >= 3 && space <= 12 && start.substr(space).size() > 8 &&
                     start.substr(space + 4, 4).contains(':');
  const bool weekday = space == 3 && start.size() > 8 && (IsLetter(start[4]) || start[8] == '-');
  const bool level =
      text[0] == '<' || text[0] == '>' ||
      (text[0] >= 'a' && text.substr(0, 8).contains(':') && After(text.substr(0, 18), ":").contains(": "));
  const bool numbered = IsDigit(text[0]) && (text.substr(1, 3).contains(',') ||
                                             text.substr(std::min<std::size_t>(10, text.size()), 1) == "T");
  return uptime || calendar || month || weekday || level || numbered || start.contains("kernel:") ||
         start.contains("systemd");
}

}  // namespace walkdown::inline formats
