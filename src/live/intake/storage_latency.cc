#include "live/intake/storage_latency.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace walkdown::inline live {
namespace {

// What a counter gained by each of its samples but the first. After a reset it has gained all that it holds.
std::vector<Sample> Increases(const std::vector<Sample>& samples) {
  std::vector<Sample> increases;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const double change = samples[i].value - samples[i - 1].value;
    increases.push_back({samples[i].milliseconds, change < 0 ? samples[i].value : change});
  }
  return increases;
}

double Sum(const std::vector<Sample>& samples) {
  double sum = 0;
  for (const Sample& sample : samples) sum += sample.value;
  return sum;
}

}  // namespace

std::optional<double> Percentile(const Histogram& histogram, double fraction) {
  // The agent's first bucket reaches down to zero, and its last one up from here.
  constexpr double kFirstBound = 64e-6;
  constexpr double kLastBound = kFirstBound * 65536;
  double rank = 0;
  for (const auto& [bound, count] : histogram) rank += fraction * count;
  for (const auto& [bound, count] : histogram) {
    if (count <= 0) continue;
    if (std::isinf(bound)) return kLastBound;
    const double floor = bound > kFirstBound ? bound / 2 : 0;
    if (rank <= count) return floor + (bound - floor) * rank / count;
    rank -= count;
  }
  return std::nullopt;
}

Histogram Latency::Whole() const {
  Histogram whole;
  for (const Histogram& slice : slices) {
    for (const auto& [bound, count] : slice) whole[bound] += count;
  }
  return whole;
}

Time StorageLatency::EndOf(std::size_t slice) const {
  return window_.from + FromSeconds(Seconds(window_.Length()) * static_cast<double>(slice + 1) / kSlices);
}

Latency& StorageLatency::LatencyOf(const std::string& device, const LatencyBucket& bucket) {
  return bucket.job.empty() ? devices_[{device, bucket.operation}]
                            : jobs_[{"job/" + bucket.job, bucket.operation}];
}

Histogram& StorageLatency::SliceOf(Latency& latency, Time time) const {
  latency.slices.resize(kSlices);
  const double share = Seconds(time - window_.from) / Seconds(window_.Length());
  return latency.slices[static_cast<std::size_t>(std::clamp(share * kSlices, 0.0, kSlices - 1.0))];
}

void StorageLatency::Add(const std::string& host, const DeviceSeries& stored, const MetricAliases& aliases) {
  // An exported bucket holds those below it too.
  std::map<std::pair<std::string, LatencyBucket>, std::map<Time, double>> cumulative;
  std::map<std::pair<std::string, Signal>, double> counters;
  for (const auto& [key, series] : stored) {
    const std::optional<SeriesMeaning> meaning = MeaningOf(LabelsOf(key).value_or(Labels{}), aliases);
    if (!meaning || (meaning->part.kind != RefKind::kDisk && meaning->part.kind != RefKind::kMount)) continue;
    const std::string device = meaning->part.kind == RefKind::kMount
                                   ? "mount/" + meaning->part.name
                                   : fmt::format("disk/{}/{}", host, meaning->part.name);
    if (meaning->bucket && meaning->signal) {
      for (const Sample& gained : series.samples)
        SliceOf(LatencyOf(device, *meaning->bucket), gained.time())[meaning->bucket->bound_seconds] +=
            gained.value;
    } else if (meaning->bucket) {
      for (const Sample& gained : Increases(series.samples))
        cumulative[{device, *meaning->bucket}][gained.time()] += gained.value;
    } else if (meaning->signal) {
      // Two exporters may count the same reads.
      double& most = counters[{device, *meaning->signal}];
      most = std::max(
          most, Sum(Increases(series.samples)) * (meaning->metric == nullptr ? 1 : meaning->metric->scale));
    }
  }
  for (const auto& [counter, gained] : counters) {
    if (counter.second == Signal::kReads) devices_[{counter.first, "read"}].reads += gained;
    if (counter.second == Signal::kReadTime) devices_[{counter.first, "read"}].read_seconds += gained;
  }
  std::map<std::tuple<std::string, std::string, std::string, Time>, double> below;
  for (const auto& [of, gains] : cumulative) {
    const auto& [device, bucket] = of;
    for (const auto& [time, gained] : gains) {
      const double own = gained - std::exchange(below[{device, bucket.operation, bucket.job, time}], gained);
      if (own > 0) SliceOf(LatencyOf(device, bucket), time)[bucket.bound_seconds] += own;
    }
  }
}

}  // namespace walkdown::inline live
