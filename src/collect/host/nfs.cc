// /proc/self/mountstats. An operation's numbers are requests, transmissions, timeouts, bytes sent and
// received, and the milliseconds queued, on the wire and in all:
//
//     device filer:/data mounted on /data with fstype nfs4 statvers=1.1
//             READ: 1298 1298 0 207680 1210292152 6 79386 79407 0
#include <map>

#include "base/text.h"
#include "collect/host/storage_families.h"
#include "collect/registry.h"

/// @collectors `nfs`
/// Every 2 s it reads what `disks` does for each NFS export. It is tested on a made-up root.

namespace walkdown::inline collect {
namespace {

constexpr Family kTimeouts{"walkdown_nfs_timeouts_total", "Reads and writes that timed out"};

using OperationCounts = std::array<double, 8>;

std::optional<OperationCounts> CountsOf(std::string_view mount, std::string_view operation) {
  const std::vector<std::string_view> words = Words(Before(After(mount, operation), "\n"));
  OperationCounts counts{};
  if (words.size() < counts.size()) return std::nullopt;
  for (std::size_t i = 0; i < counts.size(); ++i) counts.at(i) = ParseDouble(words[i]).value_or(0);
  return counts;
}

class NfsCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    // The first process has the host's mounts, where the agent has a container's.
    Result<std::string_view> table = fs().Read("proc/1/mountstats");
    if (!table) table = fs().Read("proc/self/mountstats");
    TRY(table);
    // Mounts of one export share their counts, unless their options differ. The busiest is taken.
    std::map<std::string_view, std::pair<OperationCounts, OperationCounts>> exports;
    for (std::string_view rest = After(*table, "device "); !rest.empty(); rest = After(rest, "\ndevice ")) {
      const std::string_view mount = Before(rest, "\ndevice ");
      const std::optional<OperationCounts> reads = CountsOf(mount, "READ:");
      const std::optional<OperationCounts> writes = reads ? CountsOf(mount, "WRITE:") : std::nullopt;
      if (!writes) continue;
      auto& known = exports[Before(mount, " ")];
      known = std::max(known, std::pair(*reads, *writes));
    }
    if (exports.empty()) return Absent("no NFS export is mounted");
    for (const auto& [name, counts] : exports) {
      const auto& [reads, writes] = counts;
      const LabelSet labels({.kind = RefKind::kMount, .name = std::string(name)});
      out.Add(Signal::kReads, labels, reads[0]);
      out.Add(kStorageReadBytes, labels, reads[4]);
      out.Add(Signal::kReadTime, labels, reads[7], 1e-3);
      out.Add(kStorageWrites, labels, writes[0]);
      out.Add(kStorageWrittenBytes, labels, writes[3]);
      out.Add(kStorageWriteTime, labels, writes[7], 1e-3);
      out.Add(kTimeouts, labels, reads[2] + writes[2]);
    }
    return {};
  }
};

}  // namespace

constexpr CollectorInfo kNfsCollector{.name = "nfs", .make = MakeCollector<NfsCollector>, .period = 2s};

}  // namespace walkdown::inline collect
