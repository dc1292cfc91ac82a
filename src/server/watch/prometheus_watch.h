#pragma once

#include <atomic>
#include <unordered_map>

#include "live/monitor.h"
#include "server/metric.h"
#include "sources/prometheus_api.h"

namespace walkdown::inline server {

// Reads the new samples of a metrics server, and hands them to the intake as if they had been sent. Its
// watermark is stored, so a restart or an outage loses none. One thread calls Poll.
class PrometheusWatch {
 public:
  using Write = std::function<Result<Receipt>(const SampleBatch&)>;

  PrometheusWatch(Monitor& monitor, PrometheusApi api, Write write)
      : monitor_(monitor), api_(std::move(api)), write_(std::move(write)) {}

  // Returns how long to rest, which is no time while it is catching up.
  Duration Poll(Time now);
  void AddMetrics(std::vector<Metric>& metrics) const;

 private:
  // Returns whether it has reached the present.
  Result<bool> ReadSlice(const WatchedServer& settings, Time now);
  Result<Time> StoredWatermark(Time now);
  Result<void> ListMetrics(const Interval& slice);
  // Returns the time of the newest sample.
  Result<Time> Copy(std::span<const std::string> metrics, const Interval& slice);
  Result<Time> WriteUnseen(const SampleBatch& answer);

  Monitor& monitor_;
  PrometheusApi api_;
  Write write_;
  std::vector<std::string> metrics_;
  Time listed_;
  // Slices overlap. By the hash of its key, the newest millisecond of each series that was written.
  std::unordered_map<std::size_t, std::int64_t> written_;
  std::atomic<Time> watermark_{};  // All before it has been read, but for what shows late.
  std::atomic<bool> up_ = false;
  Counter queries_;
  Counter bytes_;
};

}  // namespace walkdown::inline server
