#pragma once

#include "agent/agent.h"
#include "net/http_server.h"

namespace walkdown::inline agent {

inline constexpr std::size_t kLargestRemoteWrite = std::size_t{4} << 20U;  // As it is sent.

// Takes remote write from a scraper on this host, and passes it on with the node's labels. The agent must
// have a destination for it.
HttpHandler WriteReceiver(Agent& agent, const ListenAddress& address);

}  // namespace walkdown::inline agent
