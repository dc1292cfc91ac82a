#pragma once

#include <memory>
#include <optional>

#include "config/server_config.h"
#include "live/stores.h"

namespace walkdown::inline server {

struct ServerOptions {
  Clock wall;
  Log log;
  // The clock follows the samples that are written, and each write waits for the diagnoses that it makes due.
  bool replay = false;
  Clock steady = MonotonicTime;  // What the wall clock is held against.
};

// As they were bound.
struct ServerAddresses {
  std::string url;
  std::optional<ListenAddress> sflow;
  std::optional<ListenAddress> ipfix;
  std::optional<ListenAddress> otlp_grpc;
};

// The monitor with its sockets and threads.
class Server {
 public:
  static Result<std::unique_ptr<Server>> Start(const ServerConfig& config, ServerOptions options);

  Server() = default;
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Finishes the requests under way, and stores what is in memory.
  virtual ~Server() = default;

  virtual ServerAddresses addresses() const = 0;
  // On failure, nothing has changed. What needs a restart stays as it was, and is logged.
  virtual Result<void> Reload(ServerConfig config) = 0;
};

}  // namespace walkdown::inline server
