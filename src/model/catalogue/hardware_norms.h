// What readers and rules both know of healthy hardware.
#pragma once

#include <string_view>

namespace walkdown::inline model {

// A port counts errors from its last reset. Reseating a cable adds tens, and a marginal one adds thousands.
inline constexpr double kHeavyErrorCount = 1000;

// Whether this model is only built into boards of four or eight, each with all its PCIe lanes wired. The name
// is the vendor tool's or lspci's.
bool IsBaseboardGpu(std::string_view model);

}  // namespace walkdown::inline model
