#pragma once

// Who may call a server.
#include <optional>
#include <string>
#include <vector>

#include "net/address.h"
#include "net/http_server.h"

namespace walkdown::inline net {

struct Denial {
  int status = 0;
  std::string why;
  bool lacks_scope = false;  // The token is known, and of another kind.
};

// A bearer token, or the password of basic authentication, which is all that a browser can send.
std::string TokenOf(const HttpCall& call);

// In constant time.
bool IsAmong(const std::string& token, const std::vector<std::string>& known);

// Whether it comes over loopback from root or from this process's own user, and not through a proxy.
bool IsOfOwnUser(const HttpCall& call);

// A token that speaks for one host: its name, signed with a secret that only the server needs.
std::string HostToken(const std::string& secret, const std::string& host);
// Empty unless one of the secrets signed it.
std::string HostOfToken(const std::string& token, const std::vector<std::string>& secrets);
// Enough to tell tokens apart, and of no use to a reader.
std::string Fingerprint(const std::string& token);

// A page in the operator's browser can reach loopback, by a form or by a name that resolves to it.
std::optional<Denial> DenyForeign(const HttpCall& call, const ListenAddress& listen,
                                  const std::string& external_url);

}  // namespace walkdown::inline net
