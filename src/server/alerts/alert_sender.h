#pragma once

#include <map>
#include <string>

#include "live/monitor.h"
#include "net/http_client.h"

namespace walkdown::inline server {

// Keeps one Alertmanager or webhook up to date with the incidents. What it has been told is stored, so after
// a restart or an outage it hears of each change at least once, and of nothing that is old.
class AlertSender {
 public:
  struct Counters {
    Counter sent;
    Counter failed;
  };

  AlertSender(Receiver receiver, HttpSend send, Monitor& monitor, Counters& counters, Log log);

  // `now` is the server's time, and `wall` the receiver's.
  void Deliver(const std::string& base_url, Time now, Time wall);

  // The settings for `send`: the receiver's, without the path.
  static HttpSettings ClientOf(const Receiver& receiver);

 private:
  using AlertLabels = std::map<std::string, std::string>;
  struct Told {
    std::int64_t revision = 0;
    AlertLabels labels;  // Of the alert that is firing.
    Time at;
  };

  Result<void> Load();
  Result<void> Post(const std::string& suffix, std::string body);
  Result<void> Alert(const Incident& incident, bool wanted, const std::string& base_url, Time now, Time wall);
  Result<void> Call(const Incident& incident, bool wanted, const std::string& base_url, Time now);
  Result<void> Tell(const Incident& incident, bool wanted, const std::string& base_url, Time now, Time wall);
  void Remember(std::int64_t id, const std::optional<Told>& told);

  Receiver receiver_;
  HttpSend send_;
  Monitor& monitor_;
  Counters& counters_;
  Log log_;
  std::string key_;  // Not the URL, which may hold a secret.
  std::optional<std::map<std::int64_t, Told>> told_;
  std::optional<std::int64_t> term_;  // In which `told_` was read.
  std::map<std::int64_t, Time> refused_until_;
  Time retry_at_;
  Duration pause_{};
};

}  // namespace walkdown::inline server
