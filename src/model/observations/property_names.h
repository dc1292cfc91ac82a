#pragma once

#include <string_view>

namespace walkdown::inline model {

inline constexpr std::string_view kGpusListed = "gpus listed";

}  // namespace walkdown::inline model
