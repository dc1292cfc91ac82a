// Reads the kernel's table of UDP sockets:
//
//       sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
//      712: 00000000:A1F3 00000000:0000 07 00000000:00000000 00:00000000 00000000     0        0 41877
#include "net/local_senders.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "base/descriptor.h"
#include "base/text.h"

namespace walkdown::inline net {
namespace {

std::set<std::string, std::less<>> AddressesOfThisHost() {
  std::set<std::string, std::less<>> addresses;
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return addresses;
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    const sockaddr* const any = one->ifa_addr;
    if (any != nullptr && any->sa_family == AF_INET)
      addresses.emplace(reinterpret_cast<const char*>(&reinterpret_cast<const sockaddr_in*>(any)->sin_addr),
                        4);
    if (any != nullptr && any->sa_family == AF_INET6)
      addresses.emplace(reinterpret_cast<const char*>(&reinterpret_cast<const sockaddr_in6*>(any)->sin6_addr),
                        16);
  }
  ::freeifaddrs(first);
  return addresses;
}

// False where SO_REUSEADDR lets a second socket have the port.
bool IsPortExclusive(std::string_view address, std::uint16_t port) {
  const bool six = address.size() == 16;
  sockaddr_in as_four{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 as_six{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(six ? static_cast<void*>(&as_six.sin6_addr) : &as_four.sin_addr, address.data(), six ? 16 : 4);
  const Descriptor probe(::socket(six ? AF_INET6 : AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  if (!probe || ::setsockopt(*probe, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0) return false;
  const int bound = six ? ::bind(*probe, reinterpret_cast<const sockaddr*>(&as_six), sizeof as_six)
                        : ::bind(*probe, reinterpret_cast<const sockaddr*>(&as_four), sizeof as_four);
  return bound != 0 && errno == EADDRINUSE;
}

}  // namespace

bool IsOwnUsersPort(std::string_view address, std::uint16_t port) {
  constexpr std::size_t kUserColumn = 7;
  bool held = false;
  for (const char* const path : {"/proc/thread-self/net/udp", "/proc/thread-self/net/udp6"}) {
    std::ifstream table(path);
    for (std::string line; std::getline(table, line);) {
      const std::vector<std::string_view> columns = Words(line);
      if (columns.size() <= kUserColumn || ParseHex(After(columns[1], ":")) != port) continue;
      const std::int64_t user = ParseInt64(columns[kUserColumn]).value_or(-1);
      if (user != 0 && std::cmp_not_equal(user, ::geteuid())) return false;
      // A socket on one address leaves its port free on the others, and a datagram may name any of this
      // host's addresses as its source.
      held = held || Before(columns[1], ":").find_first_not_of('0') == std::string_view::npos;
    }
  }
  return held && IsPortExclusive(address, port);
}

bool LocalSenders::IsOtherUser(std::string_view address, std::uint16_t port, Duration now) {
  // Bounds the readings of the kernel's table in a second. A host has one or two relays.
  constexpr std::size_t kMostPorts = 64;
  const std::scoped_lock lock(mutex_);
  if (now >= fresh_until_) {
    fresh_until_ = now + 1s;
    addresses_ = AddressesOfThisHost();
    // A relay keeps its place, however many other ports send.
    std::erase_if(own_, [](const auto& entry) {
      return !entry.second || !IsOwnUsersPort(entry.first.first, entry.first.second);
    });
  }
  const bool loopback = address.size() == 4 && address.front() == IN_LOOPBACKNET;
  if (!loopback && !addresses_.contains(address)) return false;
  std::pair key(std::string(address), port);
  if (const auto known = own_.find(key); known != own_.end()) return !known->second;
  return own_.size() >= kMostPorts ||
         !own_.emplace(std::move(key), IsOwnUsersPort(address, port)).first->second;
}

}  // namespace walkdown::inline net
