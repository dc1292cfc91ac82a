#pragma once

#include <optional>

namespace walkdown::inline config {

// In the site's currency.
struct Prices {
  std::optional<double> gpu_hour;
  std::optional<double> kilowatt_hour;
};

}  // namespace walkdown::inline config
