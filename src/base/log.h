#pragma once

#include <functional>
#include <string>

namespace walkdown::inline base {

// Takes one line of a service's own log. Any thread may call.
using Log = std::function<void(const std::string&)>;

}  // namespace walkdown::inline base
