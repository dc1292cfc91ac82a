#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <mutex>

#include "live/monitor.h"
#include "server/metric.h"
#include "server/watch/watched_metrics.h"
#include "sources/prometheus_api.h"

namespace walkdown::inline server {

// A metrics server. What it polls goes to the intake as if it had been sent. Its watermark is stored, so a
// restart or an outage loses nothing.
class PrometheusWatch : public SampleSource {
 public:
  using Write = std::function<Result<Receipt>(const SampleBatch&)>;

  PrometheusWatch(Monitor& monitor, PrometheusApi api, Write write)
      : monitor_(monitor), api_(std::move(api)), write_(std::move(write)) {}

  // It does not rest while it is catching up.
  Duration Poll(Time now) override;
  Result<std::map<std::string, DeviceSeries>> Read(const std::set<std::string>& devices,
                                                   const Interval& window) override;
  void AddMetrics(std::vector<Metric>& metrics) const;

 private:
  using Take = std::function<Result<void>(const SampleBatch& answer)>;
  struct Cost {
    Duration waited{};
    std::size_t largest_answer = 0;
  };

  // Returns whether it has reached the present.
  Result<bool> ReadSlice(const WatchedServer& settings, Time now, Cost& cost);
  Result<Time> StoredWatermark(Time now);
  // As they were listed lately, or else those of the slice.
  Result<WatchedMetrics> Metrics(const Interval& slice, bool list_again);
  // A query over the server's limit is halved.
  Result<void> Ask(const MetricGroup& group, const Interval& slice, const Take& take, Cost& cost);
  Result<void> WriteUnseen(const SampleBatch& answer, std::int64_t& newest);

  Monitor& monitor_;
  PrometheusApi api_;
  Write write_;
  std::mutex mutex_;  // Guards the next two.
  WatchedMetrics metrics_;
  Time listed_;
  std::ptrdiff_t metrics_in_query_ = 2;
  Duration rest_{};  // After the last poll.
  // Slices overlap. By the hash of its key, the newest millisecond of each series that was written.
  absl::flat_hash_map<std::size_t, std::int64_t> written_;
  std::atomic<Time> watermark_{};  // All before it has been read, but for what shows late.
  std::atomic<bool> up_ = false;
  std::atomic<bool> failing_ = false;
  Counter queries_;
  Counter bytes_;
};

}  // namespace walkdown::inline server
