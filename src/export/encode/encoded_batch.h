// What the agent spools and sends.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "export/labels/enricher.h"

namespace walkdown::inline exporting {

// The numbers of these are stored, so a new one goes last.
enum class BatchKind : std::uint8_t {
  kObservations,
  kRemoteWrite,
  kOwnMetrics,  // OTLP, as are the rest.
  kOwnLogs,
  kRelayedMetrics,
  kRelayedLogs,
  kRelayedTraces,
};

// The body of one request, compressed.
struct EncodedBatch {
  BatchKind kind{};
  std::string body;
  std::uint64_t items = 0;  // Samples, events, log records or spans.
};

// Before compression. gRPC's usual limit is 4 MiB.
inline constexpr std::size_t kEncodedBatchBytes = std::size_t{1} << 20U;
// What a relayed one may unpack to.
inline constexpr std::size_t kLargestEncodedBatch = std::size_t{64} << 20U;

// Gathers outputs in one protocol.
class Packer {
 public:
  Packer() = default;
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;
  virtual ~Packer() = default;

  // `collector` is the same for each output of one collector.
  virtual void Add(std::size_t collector, const CollectorOutput& collected,
                   const SharedEnricher& enricher) = 0;
  // All that was added since the last time.
  virtual void Take(Time now, std::vector<EncodedBatch>& into) = 0;
};

}  // namespace walkdown::inline exporting
