#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/server_parts.h"
#include "sim/live_fleet.h"

namespace walkdown {

// The server with no sockets or threads, on a clock that its user moves. Failures throw.
class BenchServer {
 public:
  explicit BenchServer(ServerConfig config = {});
  BenchServer(const BenchServer&) = delete;
  BenchServer& operator=(const BenchServer&) = delete;
  ~BenchServer();

  // Forgets all that is in memory, as `kill -9` does, and opens the folder again.
  void Crash();
  HttpReply Call(HttpCall call);
  HttpReply Get(const std::string& target) { return Call(CallTo("GET", target)); }
  HttpReply Post(const std::string& target, std::string body) {
    return Call(CallTo("POST", target, std::move(body)));
  }
  // What the server's threads do each second.
  void Tick();
  // Plays one second of the fleet.
  void Step(LiveFleet& fleet);

  Monitor& monitor() { return *running_->monitor; }
  IncidentBundles& bundles() { return running_->parts->bundles; }
  RunStore& run_store() { return running_->parts->run_store; }
  Remediation& remediation() { return running_->parts->remediation; }
  const std::string& folder() const { return config_.data; }
  // The root causes, the oldest first.
  std::vector<Incident> Incidents();

  Time now;
  std::string token;                 // For the calls that have none.
  std::string sender{127, 0, 0, 1};  // Of the fleet's datagrams.
  std::vector<std::string> logged;
  // For the next Crash.
  std::function<std::unique_ptr<Scheduler>()> connect = [] { return nullptr; };

 private:
  struct Running {
    std::unique_ptr<Monitor> monitor;
    std::optional<ServerParts> parts;
  };

  ServerConfig config_;
  std::unique_ptr<Running> running_;
};

}  // namespace walkdown
