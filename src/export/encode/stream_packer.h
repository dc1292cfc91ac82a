#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "export/encode/encoded_batch.h"

namespace walkdown::inline exporting {

struct StreamThinning {
  Duration interval{};               // Zero sends every sample.
  std::function<bool(Time)> detail;  // Whether every sample is wanted all the same.
};

// The samples and records that the agent's counters count.
std::uint64_t ItemsIn(const Observations& source);

// The observation stream of `walkdown serve`. `run` is new at each start, and `ahead` says how far this
// host's clock is ahead of the server's, once that is known.
std::unique_ptr<Packer> MakeStreamPacker(std::string run, std::function<std::optional<Duration>()> ahead,
                                         StreamThinning thinning = {});

}  // namespace walkdown::inline exporting
