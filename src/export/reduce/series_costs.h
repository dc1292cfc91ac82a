#pragma once

#include <string>
#include <vector>

#include "config/cardinality.h"
#include "wire/sample_batch.h"

// What one scrape's series cost, and what fewer of them would.
namespace walkdown::inline exporting {

struct SeriesCosts {
  struct OfLabel {
    std::string name;
    std::uint64_t values = 0;
    std::uint64_t series = 0;  // That have it.
    std::uint64_t saved = 0;   // If it were dropped.
  };

  struct Outcome {
    std::string name;
    std::uint64_t series = 0;
    double samples_per_second = 0;
    std::vector<std::pair<std::string, std::uint64_t>> shed;
  };

  std::uint64_t series = 0;
  std::uint64_t gpus = 0;
  std::vector<std::pair<std::string, std::uint64_t>> metrics;  // The costliest first, as are the labels.
  std::vector<OfLabel> labels;
  std::vector<Outcome> outcomes;
};

// `interval` is the time between the samples as they come.
SeriesCosts CostsOf(const SampleBatch& scrape, Duration interval,
                    std::span<const CardinalityPreset> candidates);

}  // namespace walkdown::inline exporting
