#pragma once

#include <memory>
#include <optional>

#include "net/http_server.h"

namespace walkdown::inline net {

// Serves unary gRPC calls with an HTTP handler. A call's path is its method, its headers are its metadata and
// the reply's status becomes the nearest code.
class GrpcServer {
 public:
  static Result<std::unique_ptr<GrpcServer>> Start(const ListenAddress& address,
                                                   const std::optional<TlsFiles>& tls,
                                                   std::size_t largest_message, HttpHandler handler);

  GrpcServer() = default;
  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;
  // Waits up to ten seconds for the calls under way.
  virtual ~GrpcServer() = default;

  virtual ListenAddress address() const = 0;
};

}  // namespace walkdown::inline net
