#include "server/sample_export.h"

#include "wire/compression.h"

/// @limits What the server keeps
/// - What waits for an `export` destination takes up to a sixteenth of `store.disk_cap`.

namespace walkdown::inline server {

Result<std::unique_ptr<SampleExport>> SampleExport::Start(const ServerConfig& config, const Clock& wall,
                                                          const Log& log) {
  if (config.exports.empty()) return nullptr;
  AgentConfig delivery{.state = config.data + "/export", .spool_cap = config.store.disk_cap / 16};
  for (const HttpSettings& http : config.exports) delivery.push.push_back({Protocol::kRemoteWrite, http});
  TRY_ASSIGN(std::unique_ptr<Outbox> outbox, Outbox::Start(delivery, wall, log));
  return std::make_unique<SampleExport>(config, std::move(outbox), log);
}

SampleExport::SampleExport(const ServerConfig& config, std::unique_ptr<Outbox> outbox, Log log)
    : outbox_(std::move(outbox)), log_(std::move(log)) {
  if (config.cardinality.Reduces())
    reducer_.emplace(config.cardinality, Reducer::Windows::kBySampleTime, config.limits.series);
}

void SampleExport::Spool(const SampleBatch& batch) {
  // Packing it again costs about as much as storing it.
  if (!batch.snappy.empty() && !batch.samples.empty() && batch.unsupported == 0 &&
      batch.held.front()->size() <= kEncodedBatchBytes) {
    outbox_->Relay({BatchKind::kRemoteWrite, std::string(batch.snappy), batch.samples.size()});
    return;
  }
  std::string request;
  std::uint64_t samples = 0;
  for (const SampleBatch::Series& series : batch.series) {
    AppendRemoteWrite(series.key, batch.Of(series), request);
    samples += series.count;
    if (request.size() < kEncodedBatchBytes && &series != &batch.series.back()) continue;
    outbox_->Relay({BatchKind::kRemoteWrite, Snappy(request), std::exchange(samples, 0)});
    request.clear();
  }
}

void SampleExport::Add(const SampleBatch& batch, Time now) {
  const std::scoped_lock lock(mutex_);
  reducer_ ? reducer_->Add(batch, now) : Spool(batch);
}

void SampleExport::Pass(Time now) {
  const std::scoped_lock lock(mutex_);
  if (!reducer_) return;
  Spool(reducer_->Take(now));
  notice_.Follow(reducer_->report(), log_);
}

void SampleExport::Stop(Time now) {
  const std::scoped_lock lock(mutex_);
  if (reducer_) Spool(reducer_->Take(now, true));
  outbox_->Flush(std::chrono::steady_clock::now() + 2s);
}

void SampleExport::AddMetrics(std::vector<Metric>& metrics) {
  CollectorOutput own;
  outbox_->Describe(own);
  if (const std::scoped_lock lock(mutex_); reducer_) DescribeReduction(reducer_->report(), own);
  std::ranges::stable_sort(own.measurements, {}, [](const Measurement& one) { return one.family->name; });
  for (const Measurement& measurement : own.measurements) {
    Metric& metric =
        metrics.emplace_back(Metric{measurement.family->name, measurement.family->help, measurement.value});
    for (const std::string_view label : {"destination", "reason", "metric"}) {
      if (const std::string_view value = measurement.labels.Get(label); !value.empty())
        metric.labels.emplace_back(label, value);
    }
  }
}

}  // namespace walkdown::inline server
