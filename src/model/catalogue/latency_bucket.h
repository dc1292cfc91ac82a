#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace walkdown::inline model {

// One bucket of a disk's latency histogram. Each bound is twice the one below it.
struct LatencyBucket {
  std::string operation;  // read or write.
  double bound_seconds = 0;
  std::string job;  // Empty for all of the disk's requests.

  auto operator<=>(const LatencyBucket&) const = default;
};

inline constexpr std::string_view kDiskLatencyName = "walkdown_storage_latency_seconds";
inline constexpr std::string_view kProcessLatencyName = "walkdown_storage_process_latency_seconds";

// The value of an `le` label. The last one is infinite.
std::optional<double> ParseBound(std::string_view text);

// The variant of Signal::kBlockRequests: "read 0.000128 4471".
std::string ToString(const LatencyBucket& bucket);
std::optional<LatencyBucket> ParseLatencyBucket(std::string_view variant);

}  // namespace walkdown::inline model
