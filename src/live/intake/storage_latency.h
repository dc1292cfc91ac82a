#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "live/intake/series_meaning.h"

namespace walkdown::inline live {

// Requests by the bound of their bucket, in seconds.
using Histogram = std::map<double, double>;

// Interpolates within a bucket as Prometheus does, and like it stops at the last finite bound.
std::optional<double> Percentile(const Histogram& histogram, double fraction);

struct Latency {
  std::vector<Histogram> slices;  // Equal parts of the window. Empty where no histogram is exported.
  double reads = 0;               // These two come from the disk's counters.
  double read_seconds = 0;

  Histogram Whole() const;
};

// Sums what the stores hold of block latency in a window.
class StorageLatency {
 public:
  struct Key {
    std::string name;  // A part's id.
    std::string operation;

    auto operator<=>(const Key&) const = default;
  };
  static constexpr std::size_t kSlices = 30;

  explicit StorageLatency(const Interval& window) : window_(window) {}

  void Add(const std::string& host, const DeviceSeries& stored, const MetricAliases& aliases);
  Time EndOf(std::size_t slice) const;

  const std::map<Key, Latency>& devices() const { return devices_; }
  const std::map<Key, Latency>& jobs() const { return jobs_; }

 private:
  Latency& LatencyOf(const std::string& device, const LatencyBucket& bucket);
  Histogram& SliceOf(Latency& latency, Time time) const;

  Interval window_;
  std::map<Key, Latency> devices_;
  std::map<Key, Latency> jobs_;
};

}  // namespace walkdown::inline live
