#include "diagnose/fact.h"

#include <fmt/format.h>

#include <cmath>

namespace walkdown {

std::string Figure(double value) {
  if (std::abs(value) < 999.5) return fmt::format("{:.3g}", value);
  if (std::abs(value) < 1e4) return fmt::format("{:.0f}", value);
  for (const char suffix : {'k', 'M', 'G', 'T'}) {
    value /= 1e3;
    if (std::abs(value) < 999.5) return fmt::format("{:.3g}{}", value, suffix);
  }
  return fmt::format("{:.3g}", value * 1e12);
}

std::string Percent(double fraction) {
  return fmt::format("{:.{}f}%", fraction * 100, fraction > 0.0005 && fraction < 0.02 ? 1 : 0);
}

std::string ClockTime(Time time) { return FormatTime("%H:%M:%S UTC", time); }

}  // namespace walkdown
