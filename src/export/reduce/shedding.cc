#include "export/reduce/shedding.h"

#include <algorithm>

#include "export/encode/stream_packer.h"
#include "formats/stream/splice.h"
#include "formats/stream/stream.h"
#include "wire/compression.h"

/// @metrics What a budget sheds
/// A process that is over its budget sheds in this order, and within a class it first sheds the metric with
/// the most series. A histogram goes whole or not at all.
///
/// 1. Histograms, and what is counted for each NVLink, process, socket or cgroup.
/// 2. Other metrics that no diagnosis reads.
/// 3. The signals of [the catalogue](catalogue.md#signals), and the info series that join them.
/// 4. What shows that a host and its GPUs are heard.
///
/// It logs when it begins and stops. `walkdown_export_series` counts what goes out, and
/// `walkdown_export_shed_series` what does not, by `metric`. `walkdown_export_skipped_samples_total` counts
/// the samples that came late or found no room.

namespace walkdown::inline exporting {
namespace {

// True when nothing is left of it.
bool DropSamples(Observations& source) {
  if (!HasRecords(source)) return false;
  source.series.clear();
  source.workloads.clear();
  source.steps.clear();
  source.collectives.clear();
  source.work.clear();
  source.retransmissions.clear();
  source.flows.clear();
  source.drops.clear();
  return !HasRecords(source) && source.report.problems.empty();
}

std::optional<EncodedBatch> WithoutSamples(const EncodedBatch& encoded_batch) {
  Result<StreamBatch> batch =
      DecodeBatch(Decompress("zstd", encoded_batch.body, kLargestEncodedBatch).value_or(""));
  // It may hold events.
  if (!batch) return encoded_batch;
  StreamBatch left{batch->agent, batch->boot_id, batch->sequence};
  std::uint64_t items = 0;
  for (Observations& source : batch->sources) {
    if (DropSamples(source)) continue;
    items += ItemsIn(source);
    left.sources.push_back(std::move(source));
  }
  if (left.sources.empty()) return std::nullopt;
  return EncodedBatch{encoded_batch.kind, Zstd(EncodeBatch(left)), std::min(items, encoded_batch.items)};
}

Shed WhenLost(BatchKind kind) {
  switch (kind) {
    case BatchKind::kRemoteWrite:
    case BatchKind::kOwnMetrics:
    case BatchKind::kRelayedMetrics: return Shed::kSamples;
    case BatchKind::kRelayedLogs:
    case BatchKind::kRelayedTraces: return Shed::kRelayed;
    default: return Shed::kAll;
  }
}

}  // namespace

std::optional<EncodedBatch> LeftOf(const EncodedBatch& encoded_batch, Shed shed) {
  if (shed >= WhenLost(encoded_batch.kind)) return std::nullopt;
  return encoded_batch.kind == BatchKind::kObservations && shed >= Shed::kSamples
             ? WithoutSamples(encoded_batch)
             : encoded_batch;
}

}  // namespace walkdown::inline exporting
