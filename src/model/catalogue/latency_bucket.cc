#include "model/catalogue/latency_bucket.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "base/text.h"

namespace walkdown::inline model {

std::optional<double> ParseBound(std::string_view text) {
  if (text == "+Inf") return std::numeric_limits<double>::infinity();
  const std::optional<double> bound = ParseDouble(text);
  return bound && std::isfinite(*bound) && *bound > 0 ? bound : std::nullopt;
}

std::string ToString(const LatencyBucket& bucket) {
  return fmt::format("{} {} {}", bucket.operation,
                     std::isinf(bucket.bound_seconds) ? "+Inf" : fmt::format("{}", bucket.bound_seconds),
                     bucket.job);
}

std::optional<LatencyBucket> ParseLatencyBucket(std::string_view variant) {
  const std::string_view rest = After(variant, " ");
  const std::optional<double> bound = ParseBound(Before(rest, " "));
  if (!bound) return std::nullopt;
  return LatencyBucket{std::string(Before(variant, " ")), *bound, std::string(After(rest, " "))};
}

}  // namespace walkdown::inline model
