#pragma once

#include <mutex>

#include "config/server_config.h"
#include "export/reduce/reducer_report.h"
#include "export/spool/outbox.h"
#include "live/stores.h"
#include "server/metric.h"

namespace walkdown::inline server {

// Passes the labelled samples that the server takes on by remote write, reduced as `cardinality` says. Any
// thread may call.
class SampleExport {
 public:
  // Null when nothing is exported.
  static Result<std::unique_ptr<SampleExport>> Start(const ServerConfig& config, const Clock& wall,
                                                     const Log& log);
  SampleExport(const ServerConfig& config, std::unique_ptr<Outbox> outbox, Log log);

  void Add(const SampleBatch& batch, Time now);
  // Spools the windows that have closed.
  void Pass(Time now);
  // Closes the rest, and sends for a moment. What is left goes after the next start.
  void Stop(Time now);
  void AddMetrics(std::vector<Metric>& metrics);

 private:
  void Spool(const SampleBatch& batch);

  std::unique_ptr<Outbox> outbox_;
  Log log_;
  std::mutex mutex_;
  std::optional<Reducer> reducer_;
  ShedNotice notice_;
};

}  // namespace walkdown::inline server
