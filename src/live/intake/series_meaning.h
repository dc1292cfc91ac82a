#pragma once

#include <map>
#include <optional>
#include <string>

#include "live/fleet/device_index.h"
#include "model/catalogue/exported_metric.h"
#include "model/catalogue/latency_bucket.h"
#include "model/observations/observations.h"
#include "store/periods.h"

// Between the store's labelled series and the engine's observations.
namespace walkdown::inline live {

using MetricAliases = std::map<std::string, std::string, std::less<>>;

struct SeriesMeaning {
  PartRef part;
  std::optional<Signal> signal;            // Empty for a series that no diagnosis reads.
  const ExportedMetric* metric = nullptr;  // Null when the values are canonical already.
  std::vector<DeviceAlias> aliases;
  std::string job;
  std::string ci_run;
  std::string pod;
  std::string space;
  // With a signal, its samples are what it gained. Without, they are totals that hold the lower buckets too.
  std::optional<LatencyBucket> bucket;
};

// Empty for a series that the catalogue has no use for.
std::optional<SeriesMeaning> MeaningOf(const Labels& labels, const MetricAliases& aliases);

// How many samples of a series a diagnosis gets.
struct Thinning {
  std::size_t newest = 0;  // These all stay.
  Duration spacing{};      // Of those before them. Zero leaves them out.
};

Observations ObservationsOf(const std::string& device, const DeviceSeries& stored, const Thinning& thinning,
                            const MetricAliases& aliases);

}  // namespace walkdown::inline live
