#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "formats/metrics/labels.h"

// Labelled samples, whichever protocol brought them. A series' key is its labels, with `__name__`, as remote
// write encodes them, so that the commonest sender needs no translation.
namespace walkdown::inline wire {

struct Sample {
  std::int64_t milliseconds = 0;  // Since 1970.
  double value = 0;

  Time time() const { return Time(std::chrono::milliseconds(milliseconds)); }
};

inline std::int64_t Milliseconds(Time time) { return time.time_since_epoch() / 1ms; }

// The NaN by which Prometheus says that a series has ended.
double StaleMarker();
bool IsStaleMarker(double value);

inline constexpr std::size_t kMostLabels = 128;
inline constexpr std::size_t kLongestKey = 16384;

std::string KeyOf(Labels labels);
// For a caller that has them in order. An empty value adds nothing.
void AppendLabel(std::string_view name, std::string_view value, std::string& key);
// The names borrow from the key.
Result<Labels> LabelsOf(std::string_view key);
// The same, in the memory of those that were read before. None are left after a failure.
Result<void> ReadLabels(std::string_view key, Labels& into);

struct SampleBatch {
  struct Series {
    std::string_view key;  // Into `held`.
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };

  void Add(std::string_view key, std::span<const Sample> added);
  std::span<const Sample> Of(const Series& one) const {
    return std::span(samples).subspan(one.first, one.count);
  }

  std::vector<std::unique_ptr<std::string>> held;
  std::vector<Series> series;
  std::vector<Sample> samples;
  // The remote write that it was read from, as it came. Empty if it came another way.
  std::string_view snappy;
  std::uint64_t unsupported = 0;  // Points that are no sample: native histograms and deltas.
};

// Remote write 1.0, without its compression.
Result<SampleBatch> DecodeRemoteWrite(std::string request);
void AppendRemoteWrite(std::string_view key, std::span<const Sample> samples, std::string& request);

}  // namespace walkdown::inline wire
