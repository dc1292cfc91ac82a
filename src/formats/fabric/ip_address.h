#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace walkdown::inline formats {

// One spelling for each address, so that sources join on it. An IPv4-mapped GID becomes plain IPv4.
std::optional<std::string> CanonicalAddress(std::string_view text);
// From 4 or 16 bytes in network order; empty for any other length.
std::string AddressFromBytes(std::string_view bytes);

}  // namespace walkdown::inline formats
