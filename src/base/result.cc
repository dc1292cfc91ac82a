#include "base/result.h"

#include <fmt/format.h>

namespace walkdown::inline base {

std::string ToString(const Error& error) {
  std::string place = error.source;
  if (error.line != 0) place += fmt::format(":{}", error.line);
  if (error.column != 0) place += fmt::format(":{}", error.column);
  return place.empty() ? error.message : fmt::format("{}: {}", place, error.message);
}

}  // namespace walkdown::inline base
