// The kernel's log, from /dev/kmsg:
//
//     4,3964,206764307,-;NVRM: Xid (PCI:0000:91:00): 79, ...
//
// The numbers are the priority, the sequence and the microseconds since boot.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "collect/registry.h"
#include "formats/log_stream.h"

/// @collectors `kernel_log`
/// It reads Xid, SXid, AER, mlx5, NVMe and OOM messages from `/dev/kmsg`, and maps their times to wall time.
/// It needs `CAP_SYSLOG`, and is tested on the kernel.

namespace walkdown::inline collect {
namespace {

constexpr Family kLines{"walkdown_kernel_log_lines_total", "Lines that were read since the agent started"};
constexpr Family kLost{"walkdown_kernel_log_lines_lost_total",
                       "Lines that the kernel overwrote before they were read"};
constexpr Family kEvents{"walkdown_kernel_events_total",
                         "Xids, PCIe errors, link changes and kills among the lines"};

constexpr std::size_t kLinesInAPass = 4000;

class KernelLogCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    TRY(file_ ? Result<void>() : Open());
    const Result<double> uptime = fs().PollNumber("proc/uptime");
    if (!uptime) return Failure(ErrorKind::kUnreadable, ToString(uptime.error()));
    const std::vector<LogEntry> entries = ReadEntries(out, FromSeconds(*uptime));
    Observations said = reader_.Read(
        "kmsg", entries,
        static_cast<std::uint32_t>(next_.value_or(0)) + 1 - static_cast<std::uint32_t>(entries.size()));
    for (const auto& event : said.events) ++events_[{event.detail.kind, event.detail.code}];
    // A log that is quiet rules faults out only if the server knows that it is being read.
    if (heartbeat_.IsDue(machine().steady()) || !said.events.empty() || said.refs.size() > 1) {
      if (said.refs.empty())
        said = {.report = {.path = "kmsg", .status = SourceStatus::kRead}, .refs = {{}}, .ref_lines = {0}};
      said.report.formats = {"kernel-log"};
      out.records.push_back(std::move(said));
    }
    if (next_) out.checkpoint = fmt::format("{} {}", boot_, *next_);
    lines_ += static_cast<double>(entries.size());
    out.Add(kLines, host_, lines_);
    out.Add(kLost, host_, lost_);
    for (const auto& [key, count] : events_)
      out.Add(
          kEvents,
          host_.With("kind", ToString(key.first)).With("code", key.second ? std::to_string(*key.second) : ""),
          count);
    return {};
  }

 private:
  Result<void> Open() {
    const std::string path = fs().Path("dev/kmsg");
    Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!file) return KernelFailure(errno, path);
    file_ = std::move(file);
    boot_ = fs().Text("proc/sys/kernel/random/boot_id");
    if (setup().checkpoint.starts_with(boot_ + " ")) next_ = ParseInt64(After(setup().checkpoint, " "));
    return {};
  }

  // Empty at the end. The device gives one record in a read, and a file that stands in for it any amount.
  std::optional<std::string> NextLine(CollectorOutput& out) {
    while (!pending_.contains('\n')) {
      std::array<char, 8192> record{};
      const ssize_t size = ::read(*file_, record.data(), record.size());
      if (size < 0 && errno == EPIPE) continue;
      if (size < 0 && errno != EAGAIN) out.Gap(KernelFailure(errno, "/dev/kmsg").error());
      if (size <= 0) return std::nullopt;
      if (pending_.size() > 8 * record.size()) pending_.clear();
      pending_.append(record.data(), static_cast<std::size_t>(size));
    }
    std::string line(Before(pending_, "\n"));
    pending_.erase(0, line.size() + 1);
    return line;
  }

  // The log's clock is not steered by NTP and stops in a suspend, so in months it drifts from the uptime by
  // minutes. A line that has just appeared was written since the last pass, and that measures the drift.
  Time WallTime(Duration written, Time now, Duration uptime) {
    const Time estimate = now - (uptime - written) + drift_;
    const Time time =
        std::clamp(estimate, caught_up_ ? std::min(now - (uptime - *caught_up_), now) : Time(), now);
    drift_ += time - estimate;
    return time;
  }

  std::vector<LogEntry> ReadEntries(CollectorOutput& out, Duration uptime) {
    std::vector<LogEntry> entries;
    while (entries.size() < kLinesInAPass) {
      std::optional<std::string> line = NextLine(out);
      if (!line) {
        caught_up_ = uptime;
        break;
      }
      const std::vector<std::string_view> fields = Split(Before(*line, ";"), ',');
      const std::optional<std::int64_t> sequence = fields.size() < 4 ? std::nullopt : ParseInt64(fields[1]);
      if (!sequence || *sequence < next_ || *sequence == std::numeric_limits<std::int64_t>::max()) continue;
      lost_ += static_cast<double>(*sequence) - static_cast<double>(next_.value_or(*sequence));
      next_ = *sequence + 1;
      const Time time = WallTime(FromSeconds(ParseDouble(fields[2]).value_or(0) / 1e6), out.time, uptime);
      entries.push_back({.text = std::move(*line), .time = time});
    }
    return entries;
  }

  Descriptor file_;
  std::string boot_;
  std::string pending_;
  std::optional<std::int64_t> next_;
  std::optional<Duration> caught_up_;  // The uptime at which there was last nothing more to read.
  Duration drift_{};
  LogStream reader_{Speaker::kHost};
  Every heartbeat_{5min};
  LabelSet host_;
  double lines_ = 0;
  double lost_ = 0;
  std::map<std::pair<EventKind, std::optional<int>>, double> events_;
};

}  // namespace

constexpr CollectorInfo kKernelLogCollector{
    .name = "kernel_log", .make = MakeCollector<KernelLogCollector>, .watches = true};

}  // namespace walkdown::inline collect
