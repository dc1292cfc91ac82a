#pragma once

#include <cstdint>
#include <string>

namespace walkdown::inline model {

// sFlow's name for why a packet was dropped, or the number where it has none.
std::string DropReasonName(std::uint32_t reason);

}  // namespace walkdown::inline model
