#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace walkdown::inline net {

// Where to listen.
struct ListenAddress {
  std::string ip;
  std::uint16_t port = 0;  // 0 takes any that is free.

  bool IsLoopback() const;
  bool operator==(const ListenAddress&) const = default;
};

// "127.0.0.1:9464", "[::1]:9464", "localhost:9464", or ":9464" for every IPv4 interface.
Result<ListenAddress> ParseListenAddress(std::string_view text);
std::string ToString(const ListenAddress& address);

// The host of a URL or of a Host header, in lower case and without brackets.
std::string HostIn(std::string_view url_or_authority);
bool IsHttpUrl(std::string_view url);
bool IsLoopbackHost(std::string_view host);

}  // namespace walkdown::inline net
