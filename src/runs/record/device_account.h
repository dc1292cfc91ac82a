#pragma once

#include <map>
#include <set>
#include <string>

#include "export/reduce/latency_increases.h"
#include "live/intake/storage_latency.h"
#include "model/observations/collector_output.h"
#include "runs/test_run.h"

namespace walkdown::inline runs {

// Sums what the collectors read of GPUs and disks into a run's conditions.
class DeviceAccount {
 public:
  // `visible` is CUDA_VISIBLE_DEVICES, or empty.
  explicit DeviceAccount(std::string visible) : visible_(std::move(visible)) {}

  void Observe(const CollectorOutput& collected);
  // `pids` are the command's processes.
  void Observe(const NodeFacts& node, const std::set<int>& pids);
  void WriteTo(const NodeFacts& node, TestRun& run);

 private:
  struct Average {
    double sum = 0;
    double count = 0;

    void Add(double value);
    std::optional<double> Value() const { return count > 0 ? std::optional(sum / count) : std::nullopt; }
  };
  struct Stretch {
    std::optional<Time> since;
    double longest_seconds = 0;
  };
  struct Gpu {
    std::map<std::string, Average> averages;  // By condition.
    std::map<int, Stretch> above;             // By twentieths of a link's speed.
    Time last;
    bool held = false;  // By one of the command's processes.
  };
  struct Disk {
    double moved_bytes = 0;
    std::map<const Family*, double> last;
  };

  void ObserveGpus(const CollectorOutput& collected);
  void ObserveDisks(const CollectorOutput& collected);
  std::set<std::string> UsedGpus(const NodeFacts& node);
  void WriteGpus(TestRun& run);
  void WriteDisks(TestRun& run);

  std::string visible_;
  std::map<std::string, Gpu> gpus_;
  std::size_t most_others_ = 0;
  std::map<std::string, Disk> disks_;  // By their ids, without the host.
  LatencyIncreases latencies_;
  Histogram by_request_;
  double untimed_reads_ = 0;  // Those of NFS.
};

}  // namespace walkdown::inline runs
