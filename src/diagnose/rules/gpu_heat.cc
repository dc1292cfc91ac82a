#include "diagnose/rules/gpu_heat.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/catalogue.h"

namespace walkdown::inline diagnose {
namespace {

// NVIDIA's data-centre GPUs start to slow down between 83 and 87 C.
constexpr double kHotNvidiaCelsius = 83;
// AMD's Instinct GPUs report their hotspot, and slow down when it reaches 100 C.
constexpr double kAmdSlowdownCelsius = 100;
// A GPU that slows down holds itself just under its limit.
constexpr double kUnderSlowdownCelsius = 5;
// The edge of a loaded die is some 10 C cooler than its hotspot.
constexpr double kHotEdgeCelsius = kAmdSlowdownCelsius - 10;
// Some tools print a margin in place of the limit.
constexpr double kLowestSlowdownCelsius = 60;

bool ReportsHotspot(const RuleInput& input, PartIndex gpu) {
  const auto of_junction = [](const Series& series) { return series.variant.contains("junction"); };
  return ContainsAny(Lower(input.graph[gpu].model), {"amd", "instinct", "radeon", "mi2", "mi3"}) ||
         std::ranges::any_of(input.series.Of(gpu, Signal::kGpuTemperature), of_junction);
}

HeatSensor BuiltInSensorOf(const RuleInput& input, PartIndex gpu) {
  if (input.series.Of(gpu, Signal::kGpuTemperature).empty())
    return {Signal::kEdgeTemperature, kHotEdgeCelsius};
  // Only NVIDIA's GPUs have throttle reasons. Their driver slows them well before the limit that they state.
  if (!input.series.Of(gpu, Signal::kThrottleReasons).empty() && !ReportsHotspot(input, gpu))
    return {Signal::kGpuTemperature, kHotNvidiaCelsius};
  const std::optional<Reading> stated = input.series.Latest(gpu, Signal::kSlowdownTemperature);
  if (stated && stated->value >= kLowestSlowdownCelsius)
    return {Signal::kGpuTemperature, stated->value - kUnderSlowdownCelsius};
  return {Signal::kGpuTemperature,
          ReportsHotspot(input, gpu) ? kAmdSlowdownCelsius - kUnderSlowdownCelsius : kHotNvidiaCelsius};
}

}  // namespace

HeatSensor HeatSensorOf(const RuleInput& input, PartIndex gpu) {
  const HeatSensor sensor = BuiltInSensorOf(input, gpu);
  return {sensor.signal,
          input.catalogue.ThresholdsOf(input.graph[gpu].model).hot_celsius.value_or(sensor.hot_celsius)};
}

double HotMemoryCelsius(const RuleInput& input, PartIndex gpu) {
  // Memory starts to slow down at 95 C, or later.
  constexpr double kHotMemoryCelsius = 95;
  return input.catalogue.ThresholdsOf(input.graph[gpu].model).hot_memory_celsius.value_or(kHotMemoryCelsius);
}

}  // namespace walkdown::inline diagnose
