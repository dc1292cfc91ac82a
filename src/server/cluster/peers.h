#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "live/monitor.h"
#include "server/metric.h"
#include "server/routes/access.h"

namespace walkdown::inline server {

// Passes what any server was sent on to the one that owns it. What a peer has passed on goes no further. On a
// server without peers, everything is its own. Any thread may call.
class Peers {
 public:
  explicit Peers(Monitor& monitor) : monitor_(monitor) {}

  // Reads the secret by which the servers know each other, or makes it.
  Result<void> Open();
  bool Sent(const HttpCall& call) const;
  // Of a call that a peer passed on, the peer's caller.
  Caller CallerOf(const HttpCall& call) const;

  // After a failure, the sender should try all of it again.
  Result<Receipt> WriteSamples(const SampleBatch& batch, Time now);
  Result<Receipt> WriteLogs(std::vector<LogBatch> batches, Time now);
  // Each is empty when this server is to answer.
  std::optional<Result<HttpReply>> AskOwner(std::string_view key, const HttpCall& call);
  std::optional<Result<HttpReply>> AskLeader(const HttpCall& call);

  // Another's datagrams wait for PassDatagrams. Like the UDP that they came by, they may be lost.
  void Receive(std::string_view sender, std::string_view datagram, Time now);
  void PassDatagrams();
  Result<void> ReceivePassed(std::string_view body, Time now);

  void AddMetrics(std::vector<Metric>& metrics) const;

 private:
  Result<HttpResponse> Send(const std::string& url, const HttpRequest& request);
  Result<void> Post(const std::string& url, const char* path, std::string_view body, Receipt& receipt);
  std::optional<Result<HttpReply>> Relay(const std::string& url, const HttpCall& call);

  Monitor& monitor_;
  std::vector<std::string> secret_;  // Empty without peers.
  Counter relayed_;
  Counter failed_;
  std::mutex mutex_;
  std::map<std::string, HttpSend> clients_;
  std::map<std::string, std::string> datagrams_;
};

}  // namespace walkdown::inline server
