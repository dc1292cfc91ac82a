#include "model/verdict/verdict.h"

#include <array>

namespace walkdown::inline model {

std::string_view ToString(Aspect aspect) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"time", "mechanism", "size", "place", "course", "rivals"});
  return kNames.at(static_cast<std::size_t>(aspect));
}

std::string_view ToString(Outcome outcome) {
  constexpr auto kNames = std::to_array<std::string_view>({"healthy", "fault", "inconclusive"});
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::string_view ToString(Role role) {
  constexpr auto kNames = std::to_array<std::string_view>({"root_cause", "warning", "dismissed"});
  return kNames.at(static_cast<std::size_t>(role));
}

std::string_view ToString(Confidence confidence) {
  constexpr auto kNames = std::to_array<std::string_view>({"possible", "likely", "confirmed"});
  return kNames.at(static_cast<std::size_t>(confidence));
}

std::string_view ToString(Layer layer) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"symptom", "collective", "rank", "identity", "host", "storage", "GPU",
                                       "NVLink", "PCIe", "NIC", "switch port", "optic"});
  return kNames.at(static_cast<std::size_t>(layer));
}

}  // namespace walkdown::inline model
