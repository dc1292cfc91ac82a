#include "export/spool/sender.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "export/encode/split_batch.h"
#include "formats/stream/protobuf.h"
#include "formats/tree.h"
#include "wire/compression.h"

/// @limits The agent
/// - A failed request is tried again after at most {kLongestPause}, or after its `Retry-After`.
/// - Remote writes that have waited together go in one request of up to 4 MiB unpacked. If that is refused,
///   they go singly.

namespace walkdown::inline exporting {
namespace {

constexpr Duration kFirstPause = 500ms;
constexpr Duration kLongestPause = 10s;
// The Date header has whole seconds.
constexpr Duration kWrongClock = 2s;

struct OtlpService {
  std::string_view path;
  std::string_view method;
};

OtlpService ServiceOf(BatchKind kind) {
  if (kind == BatchKind::kRelayedTraces) return {"/v1/traces", "trace.v1.TraceService"};
  if (kind == BatchKind::kRelayedLogs || kind == BatchKind::kOwnLogs)
    return {"/v1/logs", "logs.v1.LogsService"};
  return {"/v1/metrics", "metrics.v1.MetricsService"};
}

HttpRequest RequestFor(Protocol protocol, const EncodedBatch& encoded_batch) {
  if (protocol == Protocol::kOtlpGrpc)
    return {
        .path = fmt::format("/opentelemetry.proto.collector.{}/Export", ServiceOf(encoded_batch.kind).method),
        .post = true,
        .body = Decompress("gzip", encoded_batch.body, kLargestEncodedBatch).value_or("")};
  HttpRequest request{
      .post = true, .body = encoded_batch.body, .headers = {"Content-Type: application/x-protobuf"}};
  if (encoded_batch.kind == BatchKind::kObservations) {
    request.path = "/api/v1/observations";
    request.headers.emplace_back("Content-Encoding: zstd");
  } else if (encoded_batch.kind == BatchKind::kRemoteWrite) {
    request.headers.insert(request.headers.end(),
                           {"Content-Encoding: snappy", "X-Prometheus-Remote-Write-Version: 0.1.0"});
  } else {
    request.path = ServiceOf(encoded_batch.kind).path;
    request.headers.emplace_back("Content-Encoding: gzip");
  }
  return request;
}

bool AsksForDetail(const HttpResponse& response) {
  if (response.body.empty()) return false;
  const Result<Tree> receipt = ParseJson(response.body);
  return receipt && receipt->Root()["detail"].Integer() == 1;
}

// A walkdown server and OTLP say why in a field of JSON, and others in plain text.
std::string ReasonIn(const HttpResponse& response) {
  constexpr std::size_t kLongestReason = 300;
  if (const Result<Tree> answer = ParseJson(response.body)) {
    for (const char* const field : {"error", "message"}) {
      if (const std::string reason = answer->Root()[field].Text(); !reason.empty())
        return Excerpt(reason, kLongestReason);
    }
  }
  std::string text(Trim(response.body));
  std::ranges::replace(text, '\n', ' ');
  return Excerpt(text, kLongestReason);
}

// OTLP answers 200 to a request of which it took only a part, and says in the body how much it did not.
std::uint64_t RejectedIn(const HttpResponse& response) {
  std::uint64_t rejected = 0;
  const Result<void> read = ReadProtobuf(response.body, [&](protozero::pbf_reader in) {
    if (!in.next(1)) return;
    if (protozero::pbf_reader partial = TakeMessage(in); partial.next(1, protozero::pbf_wire_type::varint))
      rejected = partial.get_uint64();
  });
  return read ? rejected : 0;
}

// These refuse the content. A wrong token, address or route may yet be mended, so those wait.
bool IsFinal(int status) {
  constexpr auto kFinal = std::to_array({400, 409, 413, 415, 422});
  return std::ranges::count(kFinal, status) > 0;
}

// How many of the first ones fit one request.
std::size_t Joinable(std::span<const EncodedBatch> encoded_batches) {
  constexpr std::size_t kLargestJoined = 4 * kEncodedBatchBytes;
  std::size_t count = 0;
  for (std::size_t bytes = 0;
       count < encoded_batches.size() && encoded_batches[count].kind == BatchKind::kRemoteWrite; ++count) {
    bytes += SnappySize(encoded_batches[count].body);
    if (bytes > kLargestJoined) break;
  }
  return std::max<std::size_t>(count, 1);
}

// Two protobuf messages in a row are one with the series of both.
EncodedBatch Joined(std::span<const EncodedBatch> encoded_batches) {
  if (encoded_batches.size() == 1) return encoded_batches.front();
  EncodedBatch joined{BatchKind::kRemoteWrite};
  std::vector<std::string_view> blocks;
  for (const EncodedBatch& encoded_batch : encoded_batches) {
    blocks.emplace_back(encoded_batch.body);
    joined.items += encoded_batch.items;
  }
  joined.body = JoinSnappy(blocks);
  return joined;
}

}  // namespace

bool Takes(Protocol protocol, BatchKind kind) {
  if (protocol == Protocol::kRemoteWrite) return kind == BatchKind::kRemoteWrite;
  if (protocol == Protocol::kWalkdown)
    return kind == BatchKind::kObservations || kind >= BatchKind::kRelayedMetrics;
  return kind >= BatchKind::kOwnMetrics;
}

Sender::Sender(Protocol protocol, std::string name, HttpSend send, Spool& spool, std::size_t reader,
               Clock now, Log log)
    : protocol_(protocol),
      name_(std::move(name)),
      send_(std::move(send)),
      spool_(spool),
      reader_(reader),
      now_(std::move(now)),
      log_(std::move(log)) {}

void Sender::NoteClock(Time asked, const HttpResponse& response) {
  const Duration took = now_() - asked;
  if (!response.date || took < 0s || took > 1s) return;
  const Duration ahead = asked + took / 2 - (*response.date + 500ms);
  // It stays put within its own error, so that samples stay evenly spaced.
  if (std::chrono::abs(ahead - status_.ahead.value_or(0s)) > kWrongClock)
    status_.ahead = std::chrono::abs(ahead) > kWrongClock ? ahead : 0s;
  if (!status_.ahead) status_.ahead = 0s;
}

Sender::Attempt Sender::Send(std::size_t count) {
  const EncodedBatch encoded_batch = Joined(std::span(pending_).first(count));
  const Time asked = now_();
  const Result<HttpResponse> response = send_(RequestFor(protocol_, encoded_batch));
  const bool taken = response && response->status / 100 == 2;
  const bool refused = !taken && response && IsFinal(response->status);
  if (refused && count > 1) return {.refused = true};
  if (auto halves = refused && response->status == 413 ? SplitBatch(encoded_batch) : std::nullopt) {
    pending_.front() = std::move(halves->second);
    pending_.insert(pending_.begin(), std::move(halves->first));
    singly_ = std::max<std::size_t>(singly_, 1) + 1;
    return {.pause = 0s};
  }
  std::string trouble;
  if (!taken)
    trouble = response ? fmt::format("it answered {}: {}", response->status, ReasonIn(*response))
                       : response.error().message;
  const std::scoped_lock lock(mutex_);
  if (response) NoteClock(asked, *response);
  status_.no_route = response && (response->status == 404 || response->status == 501);
  if (taken && encoded_batch.kind == BatchKind::kObservations)
    status_.wants_detail = AsksForDetail(*response);
  if (std::exchange(status_.trouble, trouble).empty() != taken)
    log_(taken ? fmt::format("{} takes data again", name_)
               : fmt::format("cannot push to {}: {}", name_, trouble));
  if (taken || refused) {
    std::uint64_t lost = taken ? 0 : encoded_batch.items;
    if (taken && encoded_batch.kind >= BatchKind::kOwnMetrics)
      lost = std::min(RejectedIn(*response), encoded_batch.items);
    status_.sent_items += encoded_batch.items - lost;
    status_.refused_items += lost;
    pause_ = 0s;
    return {.refused = refused};
  }
  ++status_.failures;
  pause_ = std::clamp(2 * pause_, kFirstPause, kLongestPause);
  // The clock's microseconds keep a fleet from coming back in step.
  const Duration spread = pause_ / 2 + asked.time_since_epoch() % 1ms * (pause_ / 2ms);
  return {std::max(spread, std::min<Duration>(response ? response->retry_after.value_or(0s) : 0s, 1min))};
}

std::optional<Duration> Sender::SendNext() {
  if (pending_.empty()) pending_ = spool_.Next(reader_, protocol_ == Protocol::kRemoteWrite);
  if (pending_.empty()) return std::nullopt;
  while (!pending_.empty()) {
    const std::size_t count = singly_ > 0 ? 1 : Joinable(pending_);
    const Attempt attempt = Send(count);
    if (attempt.pause) return attempt.pause;
    // One bad write must not cost the others.
    if (attempt.refused && count > 1) {
      singly_ = count;
      continue;
    }
    pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(count));
    if (singly_ > 0) --singly_;
  }
  spool_.Done(reader_);
  return 0s;
}

Sender::Status Sender::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

}  // namespace walkdown::inline exporting
