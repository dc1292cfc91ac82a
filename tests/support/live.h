#pragma once

#include <nlohmann/json.hpp>

#include "report/json_values.h"
#include "support/bench_server.h"
#include "support/files.h"

// A server on the simulator's clock, and small fleets to feed it.
namespace walkdown {

// Remote write for lines of Prometheus's text format, all at one time.
std::string WriteRequest(const std::string& page, Time time);

class Live : public ::testing::Test {
 protected:
  void Configure(ServerConfig config) { server_.emplace(std::move(config)); }
  Time now() { return server_->now; }

  HttpReply Write(const std::string& page) {
    return server_->Post("/api/v1/write", WriteRequest(page, now()));
  }
  void Say(const std::string& host, const std::string& file, const std::string& line);
  void PostFile(const std::string& query, const std::string& content);
  // Writes the page every five seconds. It gets the seconds since this call.
  void Pass(Duration length, const std::function<std::string(int)>& page);
  // Starts a simulated job of eight GPUs, sampled every five seconds.
  Injected Start(Scenario scenario);
  void Play(Duration length);

  Json Ask(const std::string& target);
  Json Tell(const std::string& target, const Json& body);
  double Metric(const std::string& name);
  // "state cause part", the oldest first.
  std::vector<std::string> Listed(const std::string& query = {});

  std::optional<BenchServer> server_{std::in_place};
  std::optional<LiveFleet> fleet_;
  std::vector<double> counters_;
};

// One GPU and one NIC.
struct HostState {
  double watts = 600;
  bool link_up = true;
  int ecc_errors = 0;
  std::string labels;
};
std::string HostPage(const std::string& host, const HostState& state = {});
std::string Lldp(const std::string& interface, const std::string& device, const std::string& port);

}  // namespace walkdown
