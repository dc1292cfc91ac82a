#pragma once

// Who may call a server.
#include <optional>
#include <string>
#include <vector>

#include "net/address.h"
#include "net/http_server.h"

namespace walkdown {

struct Denial {
  int status = 0;
  std::string why;
};

// A bearer token, or the password of basic authentication, which is all that a browser can send.
std::string TokenOf(const HttpCall& call);

// In constant time.
bool IsAmong(const std::string& token, const std::vector<std::string>& known);

// A page in the operator's browser can reach loopback, by a form or by a name that resolves to it.
std::optional<Denial> DenyForeign(const HttpCall& call, const ListenAddress& listen,
                                  const std::string& external_url);

}  // namespace walkdown
