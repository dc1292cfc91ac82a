#pragma once

#include "export/encode/encoded_batch.h"
#include "net/http_client.h"
#include "server/metric.h"
#include "server/run_store.h"

namespace walkdown::inline server {

// Decides which traces stay, once each is whole, and passes those and the logs on. One thread calls it.
class TailSampler {
 public:
  using Connect = std::function<Result<HttpSend>(HttpSettings)>;

  TailSampler(Monitor& monitor, RunStore& run_store, Log log)
      : monitor_(monitor), run_store_(run_store), log_(std::move(log)) {}

  // Each returns whether more is waiting.
  bool Decide(Time now);
  bool Forward(const Connect& connect);

  void AddMetrics(std::vector<Metric>& metrics) const;

 private:
  struct Counters {
    Counter kept;
    Counter dropped;
    Counter forward_failures;
    Counter forward_refusals;
  };

  struct Queue {
    BatchKind kind{};
    int failures = 0;  // In a row.
    int calls_to_wait = 0;
    std::string last_complaint;
  };

  Result<void> Send(const HttpSend& send, const char* path, const EncodedBatch& encoded_batch);
  bool ForwardOne(Queue& queue, const Connect& connect);
  bool Went(const Result<void>& result, std::string& last_complaint);

  Monitor& monitor_;
  RunStore& run_store_;
  Log log_;
  Counters counters_;
  std::string last_complaint_;
  Queue traces_{BatchKind::kRelayedTraces};
  Queue logs_{BatchKind::kRelayedLogs};
};

}  // namespace walkdown::inline server
