#pragma once

#include <optional>
#include <string>

#include "config/server_config.h"
#include "net/guard.h"
#include "net/http_server.h"

namespace walkdown {

// An admin token may do all, and the other two only their own.
enum class Permission : std::uint8_t { kNone, kIngest, kRead, kAdmin };

std::optional<Denial> Deny(const HttpCall& call, Permission needed, const ServerConfig& config);

}  // namespace walkdown
