// The kernel log in each of its dresses:
//
//     [6781741.548779] NVRM: ...                       dmesg
//     [Thu Jul 18 16:03:54 2024] ...                   dmesg -T
//     kern  :warn  : 2025-01-21T04:41:44,283302+00:00  dmesg --decode --time-format iso
//     6,3964,206764307,-;...                           /dev/kmsg
//     Feb 11 18:58:28 node06 kernel: [12.5] ...        syslog and journalctl
//     2025-01-02T15:20:12+0800 node06 kernel: ...      journalctl -o short-iso
#include "base/text.h"
#include "formats/host/kernel_message.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/timestamps.h"

namespace walkdown {
namespace {

void SetUptime(KernelLine& line, double seconds) {
  line.uptime = FromSeconds(seconds);
  // The wall clock is preferred: the kernel's own drifts, and stops during a suspend.
  if (line.stamp.base == ClockBase::kNone)
    line.stamp = {.base = ClockBase::kSinceBoot, .reading = Time(*line.uptime)};
}

// `[12.5]` or `[Thu Jul 18 16:03:54 2024]`.
bool TakeBracketedTime(KernelLine& line) {
  if (!line.message.starts_with('[') || !line.message.contains(']')) return false;
  std::string_view inside = Trim(Before(line.message.substr(1), "]"));
  if (const std::optional<double> seconds = inside.contains('.') ? ParseDouble(inside) : std::nullopt) {
    SetUptime(line, *seconds);
  } else if (const std::optional<Stamp> stamp = TakeCalendarTime(inside);
             stamp && stamp->base != ClockBase::kHostNoYear) {
    line.stamp = *stamp;
  } else {
    return false;
  }
  line.message = Trim(After(line.message, "]"));
  return true;
}

std::optional<KernelLine> SplitPrefix(const Line& whole) {
  static const Pattern kLevel(R"(^(?:\w+ *: ?(?:emerg|alert|crit|err|warn|notice|info|debug) *: |<\d+>))");
  static const Pattern kKmsg(R"(^\d+,\d+,(\d+),[^;]*;)");
  static const Pattern kSyslog(R"(^ ([\w.-]+) ([\w./-]+)(?:\[\d+\])?: )");
  KernelLine line{.number = whole.number, .message = Trim(whole.text)};
  if (line.message.empty()) return std::nullopt;
  if (const auto level = kLevel.Find(line.message)) line.message.remove_prefix((*level)[0].size());
  if (const auto kmsg = line.message.contains(';') ? kKmsg.Find(line.message) : std::nullopt) {
    SetUptime(line, ParseDouble((*kmsg)[1]).value_or(0) / 1e6);
    line.message.remove_prefix((*kmsg)[0].size());
    return line;
  }

  const bool comma_fraction = line.message.size() > 19 && line.message[19] == ',';
  std::optional<Stamp> stamp = TakeIsoTime(line.message);
  if (!stamp) stamp = TakeCalendarTime(line.message);
  line.stamp = stamp.value_or(Stamp{});
  bool prefixed = stamp && comma_fraction && stamp->base == ClockBase::kHostUtc;
  if (const auto syslog = stamp && !prefixed ? kSyslog.Find(line.message) : std::nullopt;
      syslog && (stamp->base == ClockBase::kHostNoYear || (*syslog)[2] == "kernel" ||
                 (*syslog)[2] == "systemd-networkd")) {
    line.host = (*syslog)[1];
    line.message.remove_prefix((*syslog)[0].size());
    prefixed = true;
  }
  line.message = Trim(line.message);
  if (TakeBracketedTime(line) || prefixed) return line;

  // A line quoted from elsewhere, whose prefix is lost or unknown.
  for (const std::string_view marker : {"NVRM: ", "nvidia-nvswitch"}) {
    if (!After(line.message, marker).contains(' ')) continue;
    line.message.remove_prefix(line.message.find(marker));
    return line;
  }
  return std::nullopt;
}

class KernelLogParser : public Parser {
 public:
  explicit KernelLogParser(Sink& sink)
      : Parser(sink), messages_(sink), first_event_(sink.out().events.size()) {}

  Result<bool> Feed(const Line& whole) override {
    const std::optional<KernelLine> line = SplitPrefix(whole);
    if (!line) return false;
    if (host_ != line->host) {
      host_ = line->host;
      sink().Ref({.device = *host_}, whole.number);
    }
    if (line->message.starts_with("Linux version ")) MarkReboot(line->host);
    return messages_.Read(*line);
  }

 private:
  // The boot time that the metrics give is the last boot's, so earlier uptimes cannot be dated from it.
  void MarkReboot(std::string_view host) {
    Observations& out = sink().out();
    // Under pdsh, the events of other hosts stand between this one's.
    const std::string device = host.empty() ? sink().device() : std::string(host);
    for (std::size_t i = first_event_; i < out.events.size(); ++i) {
      Reported<EventDetail>& event = out.events[i];
      if (!device.empty() && out.ref(event.subject).device != device) continue;
      event.detail.before_reboot = true;
      if (event.stamp.base == ClockBase::kSinceBoot) event.stamp = {};
    }
    if (host.empty()) first_event_ = out.events.size();
  }

  KernelMessages messages_;
  std::size_t first_event_;
  std::optional<std::string> host_;
};

}  // namespace

const TextFormat kKernelLog{.name = "kernel-log", .make = MakeParser<KernelLogParser>};

}  // namespace walkdown
