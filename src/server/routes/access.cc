#include "server/routes/access.h"

#include <fmt/format.h>

#include "base/text.h"

namespace walkdown::inline server {
namespace {

bool Permits(const Caller& caller, Permission needed) {
  switch (needed) {
    case Permission::kNone: return true;
    case Permission::kOwnHost: return !caller.host.empty();
    case Permission::kAnyHost: return !caller.host.empty() || caller.ingests;
    case Permission::kIngest: return caller.ingests;
    case Permission::kRead: return caller.reads;
    case Permission::kAdmin: break;
  }
  return false;
}

std::string_view TokenFor(Permission needed) {
  switch (needed) {
    case Permission::kOwnHost: return "the token of the agent's own host, from `walkdown token`";
    case Permission::kAnyHost:
    case Permission::kIngest: return "an ingest token";
    case Permission::kRead: return "a read token";
    default: return "an admin token";
  }
}

}  // namespace

Caller Identify(const HttpCall& call, const ServerConfig& config) {
  const Tokens& tokens = config.tokens;
  const std::string token = TokenOf(call);
  if (const std::string host = HostOfToken(token, tokens.host_secrets); !host.empty())
    return {.name = "the token of " + host, .host = host};
  if (IsAmong(token, tokens.admin)) return {.name = "admin token " + Fingerprint(token), .administers = true};
  const bool ingests = IsAmong(token, tokens.ingest);
  const bool reads = IsAmong(token, tokens.read);
  if (ingests || reads) return {.name = "token " + Fingerprint(token), .ingests = ingests, .reads = reads};
  if (!tokens.empty()) return {};
  if (config.no_tokens) return {.name = "no token", .administers = true};
  if (IsOfOwnUser(call))
    return {.name = fmt::format("uid {}", call.peer_user.value_or(0)), .administers = true};
  return {};
}

std::optional<Denial> Deny(const HttpCall& call, Permission needed, const ServerConfig& config) {
  if (std::optional<Denial> foreign = DenyForeign(call, config.listen, config.external_url)) return foreign;
  const Caller caller = Identify(call, config);
  if (caller.administers || Permits(caller, needed)) return std::nullopt;
  const std::string needs = fmt::format("this route needs {}", TokenFor(needed));
  if (!caller.name.empty()) return Denial{403, needs, true};
  if (config.tokens.empty())
    return Denial{
        401,
        needs +
            ", and the server has none: only its own user and root may call it until `tokens` is configured"};
  return Denial{401, TokenOf(call).empty() ? needs : "the token is not known; " + needs};
}

}  // namespace walkdown::inline server
