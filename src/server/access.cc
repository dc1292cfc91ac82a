#include "server/access.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <openssl/crypto.h>

#include <algorithm>

#include "base/text.h"

namespace walkdown {
namespace {

// A bearer token, or the password of basic authentication, which is all that a browser can send.
std::string TokenOf(const HttpCall& call) {
  const std::string header = call.Header("authorization");
  const std::string scheme = Lower(Before(header, " "));
  std::string credential(Trim(After(header, " ")));
  std::string decoded;
  if (scheme == "basic" && absl::Base64Unescape(credential, &decoded))
    return std::string(After(decoded, ":"));
  return scheme == "bearer" ? credential : "";
}

bool IsAmong(const std::string& token, const std::vector<std::string>& known) {
  return std::ranges::any_of(known, [&](const std::string& one) {
    return one.size() == token.size() && CRYPTO_memcmp(one.data(), token.data(), one.size()) == 0;
  });
}

std::string AuthorityOf(std::string_view url) { return Lower(Before(After(url, "://"), "/")); }

// A page in the operator's browser can reach loopback, by a form or by a name that resolves to it.
std::optional<Denial> DenyForeign(const HttpCall& call, const ServerConfig& config) {
  const std::string host = HostIn(call.Header("host"));
  if (config.listen.IsLoopback() && !host.empty() && !IsLoopbackHost(host) &&
      host != HostIn(config.external_url))
    return Denial{403, fmt::format(R"(the Host "{}" is not this server's; behind a proxy, set external_url)",
                                   Excerpt(host))};
  const std::string origin = AuthorityOf(call.Header("origin"));
  if (call.headers.contains("origin") && (origin.empty() || (origin != Lower(call.Header("host")) &&
                                                             origin != AuthorityOf(config.external_url))))
    return Denial{
        403, fmt::format(R"(a page from "{}" may not call this server)", Excerpt(call.Header("origin")))};
  return std::nullopt;
}

}  // namespace

std::optional<Denial> Deny(const HttpCall& call, Permission needed, const ServerConfig& config) {
  if (std::optional<Denial> foreign = DenyForeign(call, config)) return foreign;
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
