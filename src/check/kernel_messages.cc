//     4,3964,206764307,-;NVRM: Xid (PCI:0000:91:00): 79, ...
//
// The numbers are the priority, the sequence and the microseconds since boot.
#include "check/kernel_messages.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/disk.h"
#include "base/host_fs.h"
#include "base/text.h"
#include "collect/gpu/reset_notice.h"

namespace walkdown::inline check {
namespace {

constexpr const char* kMarkName = "repaired";

struct KernelMessage {
  std::int64_t number = 0;
  Duration uptime{};
  std::string text;
};

Result<std::vector<KernelMessage>> ReadKernelMessages(const HostFs& fs) {
  // The largest buffer that the kernel is usually built with. A flood could otherwise be followed for ever.
  constexpr std::size_t kMostBytes = std::size_t{32} << 20U;
  const Descriptor file(::open(fs.Path("dev/kmsg").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return KernelFailure(errno, "/dev/kmsg");
  std::string records;
  for (std::array<char, 8192> record{}; records.size() < kMostBytes;) {
    const ssize_t size = ::read(*file, record.data(), record.size());
    if (size < 0 && errno == EPIPE) continue;
    if (size <= 0) break;
    records.append(record.data(), static_cast<std::size_t>(size));
  }
  std::vector<KernelMessage> messages;
  for (const std::string_view line : Split(records, '\n')) {
    const std::vector<std::string_view> fields = Split(Before(line, ";"), ',');
    if (const std::optional<std::int64_t> number = fields.size() < 4 ? std::nullopt : ParseInt64(fields[1]))
      messages.push_back(
          {*number, FromSeconds(ParseDouble(fields[2]).value_or(0) / 1e6), std::string(After(line, ";"))});
  }
  return messages;
}

// "1 BOOT NUMBER". The first is the version.
std::string MarkOfThisBoot(HostFs& fs) {
  return fmt::format("1 {} ", fs.Text("proc/sys/kernel/random/boot_id"));
}

}  // namespace

std::optional<std::int64_t> LastKernelMessage(const std::string& root) {
  const Result<std::vector<KernelMessage>> messages = ReadKernelMessages(HostFs(root));
  if (!messages) return std::nullopt;
  return messages->empty() ? -1 : messages->back().number;
}

Result<void> MarkRepaired(const std::string& root, std::int64_t last_message) {
  HostFs fs(root);
  TRY(MakeFolder(fs.Path(kRunFolder)));
  return WriteDurably(fs.Path(kRunFolder), kMarkName,
                      fmt::format("{}{}\n", MarkOfThisBoot(fs), last_message));
}

void CheckKernelLog(const CheckOptions& options, std::optional<std::int64_t> after, Results& results) {
  HostFs fs(options.root);
  const Result<std::vector<KernelMessage>> messages = ReadKernelMessages(fs);
  if (!messages) {
    results.Note(NodeTest::kKernelLog, TestStatus::kUnavailable, ToString(messages.error()));
    return;
  }
  if (const std::string mark = fs.Text(fmt::format("{}/{}", kRunFolder, kMarkName));
      !after && mark.starts_with(MarkOfThisBoot(fs)))
    after = ParseInt64(WithoutPrefix(mark, MarkOfThisBoot(fs)));
  const Duration uptime = std::max(FromSeconds(ParseQuantity(fs.Text("proc/uptime")).value_or(0)),
                                   messages->empty() ? Duration() : messages->back().uptime);
  const Time boot = options.now() - uptime;
  std::string log;
  const auto add = [&](Duration at, std::string_view text) {
    // dmesg's comma is what marks the line as a kernel's.
    log += fmt::format("{} {}\n", FormatTime("%Y-%m-%dT%H:%M:%S,%E6f+00:00", boot + at), text);
  };
  for (const KernelMessage& message : *messages) {
    if (message.number <= after) continue;
    // One message may hold several lines.
    for (std::string_view rest = message.text; !rest.empty(); rest = After(rest, "\\x0a"))
      add(message.uptime, Before(rest, "\\x0a"));
  }
  // Ages are measured from a log's last line.
  add(uptime, "walkdown: the log was read to here");
  results.Keep("kernel", "dmesg --time-format iso", log);
  results.Note(NodeTest::kKernelLog, TestStatus::kRan,
               after ? "since the last repair" : "since the boot; after a repair by hand, give --repaired");
}

}  // namespace walkdown::inline check
