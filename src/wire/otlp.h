#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "formats/log_stream.h"
#include "wire/sample_batch.h"

// The OpenTelemetry protocol's three export requests.
namespace walkdown::inline wire {

enum class OtlpSignal : std::uint8_t { kMetrics, kLogs, kTraces };

// Where a log or a span comes from, by its attributes. Any of these may be empty.
struct Provenance {
  std::string host;
  std::string file;
  std::string job;
  std::string ci_run;

  auto operator<=>(const Provenance&) const = default;
};

// The attribute with which an agent marks what it relays for a user's process, and the same as a label.
inline constexpr std::string_view kOfUserAttribute = "walkdown.relayed";
inline constexpr std::string_view kOfUserLabel = "walkdown_relayed";

struct LogBatch {
  Provenance from;
  std::vector<LogEntry> entries;
  bool of_user = false;  // An agent took it from a user's process, which may have named any file.
};

struct Span {
  Provenance from;
  std::string trace_id;  // In hexadecimal, as are the next two.
  std::string span_id;
  std::string parent_id;
  std::string name;
  Interval time;
  bool failed = false;
  std::string attributes;  // Its own and its resource's, as a series' key.
  std::string message;     // The whole span as it was sent.
  std::string origin;      // Its resource and its scope as they were sent, as fields 1 and 2.
};

// Names and labels become those that Prometheus would give them.
Result<SampleBatch> DecodeOtlpMetrics(std::string_view request);
Result<std::vector<LogBatch>> DecodeOtlpLogs(std::string_view request);
Result<std::vector<Span>> DecodeOtlpTraces(std::string_view request);

// The protobuf of a request that was sent as JSON.
Result<std::string> OtlpFromJson(OtlpSignal signal, const std::string& json);

void AppendOtlpSpan(std::string_view origin, std::string_view message, std::string& request);
void AppendOtlpLogs(const LogBatch& batch, std::string& request);
// The answer to a request of which `rejected` points or records were not taken.
std::string OtlpResponse(std::uint64_t rejected, const std::string& why);
// A google.rpc.Status.
std::string OtlpFailure(const std::string& why);

}  // namespace walkdown::inline wire
