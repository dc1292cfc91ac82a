// /proc/diskstats. After the name come reads, merges, sectors and milliseconds, the same for writes, the
// requests in flight, and the milliseconds that were busy and that requests spent in all:
//
//     259 0 nvme0n1 8121 0 912384 1203 4410 12 70112 3391 0 2204 4594 ...
#include <map>

#include "base/text.h"
#include "collect/host/storage_families.h"
#include "collect/registry.h"

/// @collectors `disks`
/// It reads each disk's throughput, IOPS, time and queue depth. It is tested on the kernel, against
/// node_exporter.

namespace walkdown::inline collect {
namespace {

constexpr Family kInFlight{"walkdown_storage_requests_in_flight", "The queue depth at this moment"};
constexpr Family kBusy{"walkdown_storage_busy_seconds_total", "Time with a request in flight"};
constexpr Family kQueued{"walkdown_storage_queue_seconds_total",
                         "Time of all requests together, whose rate is the mean queue depth"};

// Whatever the device's own sector is.
constexpr double kSectorBytes = 512;

class DiskCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    if (discovery_.IsDue(machine().steady())) Discover();
    TRY_ASSIGN(const std::string_view table, fs().Poll("proc/diskstats"));
    for (const std::string_view row : Split(table, '\n')) {
      const std::vector<std::string_view> cells = Words(row);
      const auto disk = cells.size() < 14 ? disks_.end() : disks_.find(cells[2]);
      if (disk == disks_.end()) continue;
      const LabelSet& labels = disk->second;
      out.Add(Signal::kReads, labels, ParseDouble(cells[3]));
      out.Add(kStorageReadBytes, labels, ParseDouble(cells[5]), kSectorBytes);
      out.Add(Signal::kReadTime, labels, ParseDouble(cells[6]), 1e-3);
      out.Add(kStorageWrites, labels, ParseDouble(cells[7]));
      out.Add(kStorageWrittenBytes, labels, ParseDouble(cells[9]), kSectorBytes);
      out.Add(kStorageWriteTime, labels, ParseDouble(cells[10]), 1e-3);
      out.Add(kInFlight, labels, ParseDouble(cells[11]));
      out.Add(kBusy, labels, ParseDouble(cells[12]), 1e-3);
      out.Add(kQueued, labels, ParseDouble(cells[13]), 1e-3);
    }
    return {};
  }

 private:
  // By default, whole devices without those in memory or in a file.
  void Discover() {
    disks_.clear();
    for (const std::string& name : fs().Names("sys/block")) {
      if (config().disks.empty() ? !MatchesAny({"loop*", "ram*", "zram*"}, name)
                                 : MatchesAny(config().disks, name))
        disks_.emplace(name, LabelSet({.kind = RefKind::kDisk, .name = name}));
    }
  }

  Every discovery_{30s};
  std::map<std::string, LabelSet, std::less<>> disks_;
};

}  // namespace

constexpr CollectorInfo kDiskCollector{.name = "disks", .make = MakeCollector<DiskCollector>};

}  // namespace walkdown::inline collect
