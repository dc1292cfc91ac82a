#pragma once

#include <functional>
#include <string>

#include "base/result.h"

namespace walkdown::inline config {

using FileReader = std::function<Result<std::string>(const std::string& path)>;

}  // namespace walkdown::inline config
