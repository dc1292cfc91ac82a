#pragma once

#include <string>

#include "base/result.h"

namespace walkdown::inline cli {

// The name that was given, or else this host's without its domain.
Result<std::string> HostName(const std::string& given);

}  // namespace walkdown::inline cli
