#pragma once

#include <algorithm>
#include <string_view>

#include "config/server_config.h"

namespace walkdown::inline live {

// Stands in for the address of a sender on the server's own host that may be any user. It is never believed.
inline constexpr std::string_view kOtherUser("\0\0\0\0", 4);

// By its own address in `flow_exporters`, and not by a range. That vouches for every user of that host.
inline bool IsListedAlone(std::string_view address, const ServerConfig& config) {
  return std::ranges::any_of(config.flow_exporters, [&](const AddressRange& range) {
    return range.bytes == address && range.bits == 8 * address.size();
  });
}

}  // namespace walkdown::inline live
