#pragma once

#include <optional>
#include <string>

#include "config/server_config.h"
#include "net/guard.h"
#include "net/http_server.h"

namespace walkdown::inline server {

// What a route needs. An admin may do all.
enum class Permission : std::uint8_t {
  kNone,
  kOwnHost,  // A host's token.
  kAnyHost,  // An ingest token, or a host's for what concerns that host.
  kIngest,
  kRead,
  kAdmin,
};

struct Caller {
  std::string name;  // For the record: "uid 0", "admin token 3f9a1c2e". Empty for a stranger.
  std::string host;  // Set when it speaks for that host alone.
  bool ingests = false;
  bool reads = false;
  bool administers = false;
};

Caller Identify(const HttpCall& call, const ServerConfig& config);
std::optional<Denial> Deny(const HttpCall& call, Permission needed, const ServerConfig& config);

}  // namespace walkdown::inline server
