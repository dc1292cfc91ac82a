// The log of a kernel or of a host's services, whole or as a few pasted lines. system_line.cc lists its
// dresses.
//
//     [Thu Jul 18 16:03:54 2024] NVRM: Xid (PCI:0000:91:00): 79, ...
//     nvme nvme2: Removing after probe failure status: -19
//     [XID found] (54 minutes ago) "NVRM: Xid (PCI:0000:9b:00): 119, ..."
#include "formats/host/kernel_log.h"

#include <algorithm>

#include "base/text.h"
#include "formats/host/kernel_message.h"
#include "formats/line_prefix.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

constexpr std::size_t kLongestSystemLine = 8192;

// Where a known message starts in a line that has no prefix, or one that is not known.
std::optional<std::size_t> FindQuotedMessage(std::string_view text) {
  static const Pattern kInCode(
      R"(NVRM: \S+ |NVRM \w+: |nvidia-nvswitch\S* |\bS?Xid \(PCI:|mlx5_core \d|nvme nvme\d|\S+ \S+: (?:AER: )?PCIe Bus Error|(?:Memory cgroup o|O)ut of memory: Kill|detected NVSwitch (?:non-)?fatal)");
  if (text.size() > kLongestSystemLine) return std::nullopt;
  if (const auto match = kInCode.Find(text))
    return text.size() - Rest(text, (*match)[0]).size() - (*match)[0].size();
  const std::vector<SignatureMatch> rows = HostSignatures().FindAll(text);
  if (rows.empty()) return std::nullopt;
  // A row may match the middle of a message, so the message keeps all its words.
  return 0;
}

// Whether it may be one of the messages that a job's signatures would mistake for their own.
bool MayBeQuoted(std::string_view text) {
  constexpr std::size_t kLongestQuote = 200;
  return ContainsAny(text.substr(0, kLongestQuote),
                     {"NVRM: ", "nvidia-nvswitch", " 0000:", "XidCritical", "Lustre", "ardware Error"});
}

// The first word of `text` that looks like a host's name, as "node07" does in "remote/node07.log".
std::string_view HostLikeWord(std::string_view text) {
  static const Pattern kWord(R"((?:^|[\s/@\[("'=])([a-z][a-z0-9-]*\d[a-z0-9-]*)(?:$|[\s/\]).:,"']))");
  for (auto word = kWord.Find(text); word; word = kWord.Find(text)) {
    if (HostLabel(std::string((*word)[1]) + ":", false) && !(*word)[1].starts_with("messages-"))
      return (*word)[1];
    text = Rest(text, (*word)[1]);
  }
  return {};
}

// Whether the command prints the log of the host on which it runs, and no other's.
bool PrintsOwnLog(std::string_view command) {
  static const Pattern kOwn(R"(\b(?:dmesg|journalctl|systemctl)\b|/var/log/[\w.*-]+(?:\s|$))");
  return kOwn.Find(command).has_value();
}

bool FiltersLog(std::string_view command) {
  static const Pattern kFilter(
      R"(\b(?:[ez]?grep|rg|awk|sed|head|tail)\b|\s(?:-[lpgnuSU]\b|-n\d|-b ?-\d|--(?:level|priority|grep|lines|since|until|unit)\b))");
  return kFilter.Find(command).has_value();
}

// How much of one host's kernel log a file holds.
struct KernelLogExtent {
  SystemLine last;  // Without its views.
  std::size_t lines = 0;
  std::size_t driver_lines = 0;
  bool has_boot = false;
  bool has_unknown_error = false;

  void Add(const SystemLine& line, bool known) {
    static const Pattern kError(
        R"(^(?:NVRM|nvidia-nvswitch|amdgpu)\b.*(?i:\b(?:fail|error|fault|time(?:d )?out|fatal))|^(?:habanalabs|accel accel))");
    last.number = line.number;
    if (line.stamp.base != ClockBase::kNone)
      last = {.number = line.number, .stamp = line.stamp, .uptime = line.uptime};
    ++lines;
    driver_lines += line.message.starts_with("NVRM") ? 1 : 0;
    has_boot = has_boot || line.message.starts_with("Linux version ");
    has_unknown_error = has_unknown_error || (!known && kError.Find(line.message));
  }

  bool RulesFaultsOut(std::string_view command) const {
    // A ring buffer that has lost its boot holds thousands of lines, and a paste a few dozen.
    constexpr std::size_t kMoreThanAPaste = 500;
    if (has_unknown_error || FiltersLog(command)) return false;
    return has_boot || PrintsOwnLog(command) || (lines >= kMoreThanAPaste && 2 * driver_lines < lines);
  }
};

class KernelLogParser : public Parser {
 public:
  explicit KernelLogParser(Sink& sink) : Parser(sink), messages_(sink) {}

  Result<bool> Feed(const Line& whole) override {
    const std::string_view text = Trim(whole.text);
    // Only a few of a job's many lines are worth the patterns.
    if (sink().speaker() == Speaker::kJob && !MayBeDressed(text) && !MayBeQuoted(text)) return false;
    if (text.starts_with("Message from syslogd@")) {
      broadcaster_ = Before(After(text, "@"), " ");
      return true;
    }
    // Each broadcast has a heading of its own, and one line.
    const std::string broadcaster = text.empty() ? "" : std::exchange(broadcaster_, {});
    SystemLine line = Undress(whole);
    std::string_view unknown_prefix;
    if (!line.dressed) {
      const std::optional<std::size_t> start = FindQuotedMessage(line.message);
      if (!start) return false;
      unknown_prefix = line.message.substr(0, *start > 0 ? *start : StartOfRow(line.message));
      line.message.remove_prefix(*start);
    }
    if (line.host.empty()) line.host = HostOf(line, unknown_prefix, broadcaster);
    Date(line);
    sink().Ref({.device = std::string(line.host)}, whole.number);
    sink().NoteKernelLogTaken();
    // rsyslog writes a line end in a message as its octal code.
    Result<bool> known = true;
    for (std::string_view rest = line.message; known && !rest.empty(); rest = After(rest, "#012")) {
      line.message = Trim(Before(rest, "#012"));
      known = messages_.Read(line);
      if (line.IsOfKernel()) Note(line, known.value_or(false));
    }
    TRY(known);
    return true;
  }

 protected:
  virtual void Note(const SystemLine&, bool /*known*/) {}

 private:
  static std::size_t StartOfRow(std::string_view text) {
    const std::vector<SignatureMatch> rows = HostSignatures().FindAll(text);
    return rows.empty() ? 0 : static_cast<std::size_t>(rows.front().words.data() - text.data());
  }

  // A prefix that is not understood may name another host than the prompt, so the line gets a stand-in.
  std::string_view HostOf(const SystemLine& line, std::string_view unknown_prefix,
                          std::string_view broadcaster) {
    if (line.program == "kernel" && !broadcaster.empty()) return broadcaster;
    std::string_view word = HostLikeWord(line.file);
    if (word.empty() && !unknown_prefix.empty()) word = HostLikeWord(unknown_prefix);
    const bool foreign_file = line.file.contains('/') && !PrintsOwnLog(line.file);
    const bool doubtful = !sink().device().empty() && !sink().command().empty() &&
                          !PrintsOwnLog(sink().command()) && (foreign_file || unknown_prefix.contains(' '));
    if (word.empty() ? !doubtful : word == Before(sink().device(), ".")) return {};
    stand_in_ = "unknown-" + std::string(word.empty() ? "host" : word);
    return stand_in_;
  }

  void Date(SystemLine& line) {
    if (line.since_last && previous_.base != ClockBase::kNone)
      line.stamp = {previous_.base, previous_.reading + *line.since_last};
    // The sum of many steps must stay a time.
    if (line.stamp.base != ClockBase::kNone && (!line.since_last || *line.since_last < 1h))
      previous_ = line.stamp;
  }

  KernelMessages messages_;
  Stamp previous_;
  std::string broadcaster_;
  std::string stand_in_;
};

// A file may hold any part of a log. One that is followed as it is written has no gaps, and no end.
class KernelLogFileParser : public KernelLogParser {
 public:
  using KernelLogParser::KernelLogParser;

  void Finish() override {
    for (auto& [host, extent] : extents_) {
      // A quiet log ends long before it is printed.
      if (sink().now().base != ClockBase::kNone) extent.last.stamp = sink().now();
      AddEventOfLine(sink(), extent.last, {.device = host},
                     {.kind = EventKind::kLogEnd,
                      .weight = extent.RulesFaultsOut(sink().command()) ? Weight::kClear : Weight::kSymptom});
    }
  }

 protected:
  void Note(const SystemLine& line, bool known) override {
    auto found = extents_.find(line.host);
    if (found == extents_.end()) found = extents_.emplace(line.host, KernelLogExtent()).first;
    found->second.Add(line, known);
  }

 private:
  std::map<std::string, KernelLogExtent, std::less<>> extents_;
};

}  // namespace

bool IsOfSystemLog(std::string_view text) {
  if (!text.empty() && (text.front() == ' ' || IsDigit(text.front())) && text.substr(0, 8).contains(": "))
    text = text.substr(0, text.find(':')).find_first_not_of(" 0123456789") == std::string_view::npos
               ? After(text, ": ")
               : text;
  if (const std::optional<std::string_view> host = HostLabel(text, false))
    text.remove_prefix(host->size() + 1);
  text = Trim(text);
  // These look like Python's exceptions.
  if (text.starts_with("LustreError: ") || text.starts_with("LNetError: ")) return true;
  // The last is nvidia-smi's.
  return (text.starts_with('[') && text.substr(0, 48).contains("] [tid ")) ||
         (MayBeDressed(text) && Undress({.text = text}).dressed) ||
         (MayBeQuoted(text) && FindQuotedMessage(text)) ||
         text.starts_with("Unable to determine the device handle");
}

const TextFormat kKernelLog{.name = "kernel-log", .make = MakeParser<KernelLogFileParser>};
const TextFormat kFollowedKernelLog{
    .name = "kernel-log", .make = MakeParser<KernelLogParser>, .is_log = true};

}  // namespace walkdown::inline formats
