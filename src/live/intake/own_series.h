#pragma once

#include <optional>
#include <string_view>

#include "model/observations/observations.h"
#include "wire/sample_batch.h"

// How a series that came as an observation, from sFlow or an agent, is stored under labels.
namespace walkdown::inline live {

inline constexpr std::string_view kOwnName = "walkdown:signal";

struct OwnSeries {
  PartRef part;
  RawSeries series;
  Workload workload;
};

// Its series has no samples. Empty for labels that MoveSeries would not write.
std::optional<OwnSeries> ReadOwn(const Labels& labels);

// Takes the dated series out of the source. A workload becomes labels on its GPU's utilisation, as with an
// exporter, so that it ends when they do.
void MoveSeries(Observations& source, SampleBatch& into);

}  // namespace walkdown::inline live
