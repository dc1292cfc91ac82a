#include "net/guard.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <openssl/crypto.h>

#include <algorithm>

#include <openssl/hmac.h>
#include <unistd.h>
#include <array>
#include "base/text.h"

namespace walkdown::inline net {
namespace {

std::string AuthorityOf(std::string_view url) { return Lower(Before(After(url, "://"), "/")); }

std::string Signature(const std::string& secret, std::string_view text) {
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  std::array<unsigned char, 32> digest{};
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), bytes.data(), bytes.size(),
       digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

bool IsOfOwnUser(const HttpCall& call) {
  return (call.peer_user == 0U || call.peer_user == geteuid()) && !call.headers.contains("forwarded") &&
         !call.headers.contains("x-forwarded-for");
}

std::string HostToken(const std::string& secret, const std::string& host) {
  return fmt::format("wdhost_{}.{}", Signature(secret, host), host);
}

std::string HostOfToken(const std::string& token, const std::vector<std::string>& secrets) {
  const std::string host(After(token, "."));
  const auto signed_it = [&](const std::string& secret) { return IsAmong(token, {HostToken(secret, host)}); };
  return std::ranges::any_of(secrets, signed_it) ? host : "";
}

std::string Fingerprint(const std::string& token) { return Signature(token, ":fingerprint").substr(0, 8); }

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

std::optional<Denial> DenyForeign(const HttpCall& call, const ListenAddress& listen,
                                  const std::string& external_url) {
  const std::string host = HostIn(call.Header("host"));
  const bool ours = IsLoopbackHost(host) || (!host.empty() && host == HostIn(external_url));
  if (listen.IsLoopback() && !call.Header("host").empty() && !ours)
    return Denial{403, fmt::format(R"(the Host "{}" is not this server's; behind a proxy, set external_url)",
                                   Excerpt(host.empty() ? call.Header("host") : host))};
  const std::string origin = AuthorityOf(call.Header("origin"));
  if (call.headers.contains("origin") &&
      (origin.empty() || (origin != Lower(call.Header("host")) && origin != AuthorityOf(external_url))))
    return Denial{
        403, fmt::format(R"(a page from "{}" may not call this server)", Excerpt(call.Header("origin")))};
  return std::nullopt;
}

}  // namespace walkdown::inline net
