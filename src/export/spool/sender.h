#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "base/log.h"
#include "config/agent_config.h"
#include "export/spool/spool.h"

namespace walkdown::inline exporting {

bool Takes(Protocol protocol, BatchKind kind);

// Sends one destination its batches, in order. Remote writes that have waited together go in one request,
// and a request that is too large goes in halves.
class Sender {
 public:
  struct Status {
    std::uint64_t sent_items = 0;
    std::uint64_t refused_items = 0;
    std::uint64_t failures = 0;
    std::string trouble;    // Empty after a success.
    bool no_route = false;  // The destination has answered that it takes nothing of this kind.
    // How far this host's clock is ahead of the destination's: zero when it cannot be told from that.
    std::optional<Duration> ahead;
    bool wants_detail = false;  // A walkdown server has flagged this host, or the job on it.
  };

  Sender(Protocol protocol, std::string name, HttpSend send, Spool& spool, std::size_t reader, Clock now,
         Log log);

  // Sends the next frame, and gives the time to wait before the next call. Empty when there was none.
  std::optional<Duration> SendNext();
  const std::string& name() const { return name_; }
  // Any thread may call this.
  Status status() const;

 private:
  struct Attempt {
    std::optional<Duration> pause;  // Before another try, if one is called for.
    bool refused = false;
  };

  // The first `count` of those pending, as one request.
  Attempt Send(std::size_t count);
  void NoteClock(Time asked, const HttpResponse& response);

  Protocol protocol_;
  std::string name_;
  HttpSend send_;
  Spool& spool_;
  std::size_t reader_;
  Clock now_;
  Log log_;
  std::vector<EncodedBatch> pending_;
  std::size_t singly_ = 0;  // The first of those, which were refused as one request.
  Duration pause_{};
  mutable std::mutex mutex_;
  Status status_;
};

}  // namespace walkdown::inline exporting
