#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "base/time.h"

namespace walkdown::inline net {

// Whether the socket that holds this UDP port of this host is root's or this process's user's, and no other
// user could have sent from the port. `address` is 4 or 16 bytes.
bool IsOwnUsersPort(std::string_view address, std::uint16_t port);

// Tells the datagrams that another user of this host may have sent. Any thread may call.
class LocalSenders {
 public:
  // `address` is 4 or 16 bytes, and `now` is on a steady clock. The kernel is asked once a second.
  bool IsOtherUser(std::string_view address, std::uint16_t port, Duration now);

 private:
  std::mutex mutex_;
  Duration fresh_until_ = Duration::min();
  std::set<std::string, std::less<>> addresses_;  // Of this host.
  std::map<std::pair<std::string, std::uint16_t>, bool> own_;
};

}  // namespace walkdown::inline net
