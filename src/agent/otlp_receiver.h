#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include "agent/agent.h"
#include "net/http_server.h"

namespace walkdown::inline agent {

inline constexpr std::size_t kLargestOtlpRequest = std::size_t{4} << 20U;

// Takes OTLP from this host's processes, over HTTP or gRPC, and passes it on with the sender's context.
class OtlpReceiver {
 public:
  OtlpReceiver(Agent& agent, ListenAddress address) : agent_(agent), address_(std::move(address)) {}

  HttpHandler Handler();
  // The port that it was given, by which its callers' sockets are found.
  void Bound(std::uint16_t port) { port_ = port; }

 private:
  HttpReply Answer(const HttpCall& call);
  LabelList ContextOf(std::uint16_t peer_port) const;

  Agent& agent_;
  ListenAddress address_;
  std::atomic<std::uint16_t> port_ = 0;
};

}  // namespace walkdown::inline agent
