#pragma once

#include <cstdint>
#include <optional>

#include "net/address.h"

namespace walkdown::inline net {

// The user whose process holds the other end of a TCP connection over loopback, as the kernel tells it.
std::optional<std::uint32_t> UserOfPeer(const ListenAddress& peer, const ListenAddress& own);

}  // namespace walkdown::inline net
