#pragma once

#include <string>
#include <string_view>

#include "model/catalogue/signal.h"

namespace walkdown::inline formats {

// A driver's name for a signal, as `ethtool -S` prints it.
struct Statistic {
  std::string_view name;  // With '#' for a priority.
  Signal signal;
  double scale = 1;
};

// Null for a name that is no signal.
const Statistic* FindStatistic(std::string name);

}  // namespace walkdown::inline formats
