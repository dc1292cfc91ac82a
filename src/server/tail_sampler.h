#pragma once

#include "net/http_client.h"
#include "server/run_shelf.h"
#include "server/services.h"

namespace walkdown {

// Decides which traces stay, once each is whole, and passes those and the logs on. One thread calls it.
class TailSampler {
 public:
  TailSampler(Monitor& monitor, RunShelf& shelf, Log log)
      : monitor_(monitor), shelf_(shelf), log_(std::move(log)) {}

  // Each returns whether more is waiting.
  bool Decide(Time now);
  bool Forward(const std::function<Result<HttpSend>(HttpSettings)>& connect);

  void AddMetrics(std::vector<Metric>& metrics) const;

 private:
  struct Counters {
    Counter kept;
    Counter dropped;
    Counter forward_failures;
    Counter forward_refusals;
  };

  Result<void> Send(const HttpSend& send, const char* path, const Unforwarded& batch);
  bool Went(const Result<void>& result);

  Monitor& monitor_;
  RunShelf& shelf_;
  Log log_;
  Counters counters_;
  std::string last_complaint_;
};

}  // namespace walkdown
