#include "agent/listeners.h"

#include <fmt/format.h>

#include "agent/routes.h"
#include "agent/write_receiver.h"

namespace walkdown::inline agent {

Result<std::unique_ptr<AgentListeners>> AgentListeners::Start(Agent& agent) {
  const AgentConfig& config = agent.machine().config;
  const HttpLimits limits{.connections = 256, .bytes_in_flight = 2 * kLargestOtlpRequest, .body = 30s};
  auto listeners = std::make_unique<AgentListeners>();
  const auto keep = [](auto started, auto& into) -> Result<void> {
    TRY(started);
    into = std::move(*started);
    return {};
  };
  Result<void> bound =
      keep(HttpServer::Start(config.listen, config.tls, limits, AgentRoutes(agent)), listeners->http_);
  if (bound && config.otlp_http) {
    OtlpReceiver& receiver = listeners->http_receiver_.emplace(agent, *config.otlp_http);
    bound = keep(HttpServer::Start(*config.otlp_http, std::nullopt, limits, receiver.Handler()),
                 listeners->otlp_http_);
    if (bound) receiver.Bound(listeners->otlp_http_->address().port);
  }
  if (bound && config.otlp_grpc) {
    OtlpReceiver& receiver = listeners->grpc_receiver_.emplace(agent, *config.otlp_grpc);
    bound = keep(GrpcServer::Start(*config.otlp_grpc, std::nullopt, kLargestOtlpRequest, receiver.Handler()),
                 listeners->otlp_grpc_);
    if (bound) receiver.Bound(listeners->otlp_grpc_->address().port);
  }
  if (bound && config.remote_write)
    bound = keep(HttpServer::Start(*config.remote_write, std::nullopt, limits,
                                   WriteReceiver(agent, *config.remote_write)),
                 listeners->remote_write_);
  TRY(bound);
  listeners->url_ =
      fmt::format("{}://{}", config.tls ? "https" : "http", ToString(listeners->http_->address()));
  return listeners;
}

}  // namespace walkdown::inline agent
