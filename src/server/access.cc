#include "server/access.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace walkdown {

std::optional<Denial> Deny(const HttpCall& call, Permission needed, const ServerConfig& config) {
  if (std::optional<Denial> foreign = DenyForeign(call, config.listen, config.external_url)) return foreign;
  const Tokens& tokens = config.tokens;
  if (needed == Permission::kNone || tokens.empty()) return std::nullopt;
  const std::string token = TokenOf(call);
  const bool ingests = IsAmong(token, tokens.ingest);
  const bool reads = IsAmong(token, tokens.read);
  if (IsAmong(token, tokens.admin) || (needed == Permission::kIngest && ingests) ||
      (needed == Permission::kRead && reads))
    return std::nullopt;
  constexpr auto kNames = std::to_array<std::string_view>({"", "an ingest", "a read", "an admin"});
  const std::string needs =
      fmt::format("this route needs {} token", kNames.at(static_cast<std::size_t>(needed)));
  return ingests || reads ? Denial{403, needs}
                          : Denial{401, token.empty() ? needs : "the token is not known; " + needs};
}

}  // namespace walkdown
