#pragma once

#include <cstdlib>
#include <string>

namespace walkdown::inline base {

// Empty when it is not set.
inline std::string EnvironmentVariable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value == nullptr ? "" : value;
}

}  // namespace walkdown::inline base
