#pragma once

#include <mutex>

#include "server/metric.h"
#include "store/state_store.h"

namespace walkdown::inline server {

// What /metrics and, by default, the history's route cover.
inline constexpr Duration kUsualHistory = std::chrono::days(28);

// The history's totals, which take too long to make for each scrape. Any thread may call.
class HistoryMetrics {
 public:
  Result<void> Refresh(StateStore& state, Time now);
  void AddTo(std::vector<Metric>& metrics) const;

 private:
  mutable std::mutex mutex_;
  std::vector<Metric> metrics_;
};

}  // namespace walkdown::inline server
