#include "server/history_metrics.h"

#include "history/summary.h"
#include "live/fleet/stored_attempts.h"

/// @metrics The history's metrics
/// These cover 28 days, and are made every five minutes: `walkdown_history_allocated_gpu_seconds`,
/// `walkdown_history_lost_gpu_seconds{cause,owner,basis}`, `walkdown_history_failed_attempts{cause,owner}`
/// and `walkdown_history_lemon{part}`.

namespace walkdown::inline server {

Result<void> HistoryMetrics::Refresh(StateStore& state, Time now) {
  const Interval window{.from = now - kUsualHistory};
  TRY_ASSIGN(const JobHistory history, StoredHistory(state, window, now));
  const HistorySummary summary = SummariseHistory(history, {.window = window});
  std::vector<Metric> metrics{{"walkdown_history_allocated_gpu_seconds",
                               "GPU-seconds that jobs held in the last 28 days",
                               3600 * summary.total.hours.allocated}};
  for (const AttemptGroup& group : summary.By(GroupBy::kCause)) {
    Metric failed{"walkdown_history_failed_attempts",
                  "Attempts that failed in the last 28 days",
                  static_cast<double>(group.failed),
                  {{"cause", group.key}, {"owner", std::string(group.owner)}}};
    for (const auto& [basis, hours] :
         {std::pair("measured", group.hours.Measured()), std::pair("estimated", group.hours.estimated)}) {
      metrics.push_back({"walkdown_history_lost_gpu_seconds", "GPU-seconds lost in the last 28 days",
                         3600 * hours, failed.labels});
      metrics.back().labels.emplace_back("basis", basis);
    }
    metrics.push_back(std::move(failed));
  }
  for (const Offender& offender : summary.suspicions.offenders)
    metrics.push_back({"walkdown_history_lemon",
                       "1 for a part that fails more than chance explains, 0 once it has recovered",
                       offender.recovered ? 0.0 : 1.0,
                       {{"part", offender.part}}});
  const std::scoped_lock lock(mutex_);
  metrics_ = std::move(metrics);
  return {};
}

void HistoryMetrics::AddTo(std::vector<Metric>& metrics) const {
  const std::scoped_lock lock(mutex_);
  metrics.insert(metrics.end(), metrics_.begin(), metrics_.end());
}

}  // namespace walkdown::inline server
