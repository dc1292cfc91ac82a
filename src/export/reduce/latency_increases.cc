#include "export/reduce/latency_increases.h"

#include "model/observations/node_facts.h"

namespace walkdown::inline exporting {
namespace {

std::string JobIn(const LabelSet& labels) {
  JobContext context;
  for (const ContextKey& key : ContextKeys()) context.*key.field = labels.Get(key.label);
  return context.Job();
}

}  // namespace

void LatencyIncreases::Observe(const CollectorOutput& collected) {
  std::unordered_map<std::string, double> current;
  double below = 0;
  for (const Measurement& measurement : collected.measurements) {
    if (!measurement.family->histogram) continue;
    const LabelSet& labels = measurement.labels;
    const std::optional<double> bound = ParseBound(labels.Get("le"));
    // A histogram's buckets come in order, and then its sum.
    const double own = measurement.value - std::exchange(below, bound ? measurement.value : 0);
    if (!bound || own <= 0) continue;
    current[labels.key()] = own;
    const auto last = last_.find(labels.key());
    const double gained = last == last_.end() || last->second > own ? own : own - last->second;
    if (gained == 0) continue;
    const LatencyBucket bucket{std::string(labels.Get("operation")), *bound, JobIn(labels)};
    if (measurement.family->name == kDiskLatencyName || !bucket.job.empty())
      gained_[{labels.part(), bucket}] += gained;
  }
  if (!current.empty()) last_ = std::move(current);
}

}  // namespace walkdown::inline exporting
