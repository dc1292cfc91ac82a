#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/otlp_receiver.h"
#include "net/grpc_server.h"

namespace walkdown::inline agent {

// The agent's sockets. The agent must outlive them.
class AgentListeners {
 public:
  static Result<std::unique_ptr<AgentListeners>> Start(Agent& agent);

  const std::string& url() const { return url_; }
  std::optional<ListenAddress> otlp_http() const {
    return otlp_http_ ? std::optional(otlp_http_->address()) : std::nullopt;
  }
  std::optional<ListenAddress> otlp_grpc() const {
    return otlp_grpc_ ? std::optional(otlp_grpc_->address()) : std::nullopt;
  }
  std::optional<ListenAddress> remote_write() const {
    return remote_write_ ? std::optional(remote_write_->address()) : std::nullopt;
  }

 private:
  std::string url_;
  std::optional<OtlpReceiver> http_receiver_;
  std::optional<OtlpReceiver> grpc_receiver_;
  std::unique_ptr<HttpServer> http_;
  std::unique_ptr<HttpServer> otlp_http_;
  std::unique_ptr<GrpcServer> otlp_grpc_;
  std::unique_ptr<HttpServer> remote_write_;
};

}  // namespace walkdown::inline agent
