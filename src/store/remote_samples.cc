#include "store/remote_samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "store/chunk.h"
#include "wire/compression.h"
#include "wire/query_matrix.h"

namespace walkdown::inline store {
namespace {

constexpr const char* kSampleStore = "the sample store";
constexpr std::string_view kStoredName = "walkdown_stored";
constexpr std::string_view kNameLabel = "walkdown_name";
constexpr std::string_view kDeviceLabel = "walkdown_device";
constexpr std::string_view kClusterLabel = "walkdown_cluster";

Result<std::string> StoreAnswer(Result<HttpResponse> response, ErrorKind of_refusal) {
  if (!response) return Failure(ErrorKind::kUnavailable, response.error().message, kSampleStore);
  if (response->status < 300) return std::move(response->body);
  return Failure(response->status == 400 ? of_refusal : ErrorKind::kUnavailable,
                 fmt::format("it answered {}: {}", response->status, Excerpt(Trim(response->body), 200)),
                 kSampleStore);
}

Result<DeviceSeries> ReadMatrix(const std::string& body, const Interval& window) {
  const Result<SampleBatch> batch = DecodeQueryMatrix(body);
  if (!batch) return Failure(batch.error().kind, batch.error().message, kSampleStore);
  DeviceSeries all;
  for (const SampleBatch::Series& series : batch->series) {
    TRY_ASSIGN(Labels labels, LabelsOf(series.key));
    std::erase_if(labels.pairs, [](const auto& pair) {
      return pair.first == "__name__" || pair.first == kDeviceLabel || pair.first == kClusterLabel;
    });
    for (auto& [name, value] : labels.pairs) name = name == kNameLabel ? "__name__" : name;
    std::vector<Sample>& samples = all[KeyOf(std::move(labels))].samples;
    std::ranges::copy_if(batch->Of(series), std::back_inserter(samples), [&](const Sample& sample) {
      return std::isfinite(sample.value) && sample.milliseconds >= Milliseconds(window.from) &&
             sample.milliseconds <= Milliseconds(window.to);
    });
    Settle(samples);
  }
  std::erase_if(all, [](const auto& one) { return one.second.samples.empty(); });
  return all;
}

// One broken byte would spoil the JSON of every answer that holds it. The names borrow from the key.
Labels StorableLabels(std::string_view key) {
  Labels labels = LabelsOf(key).value_or(Labels{});
  std::erase_if(labels.pairs, [](const auto& pair) {
    const auto plain = [](char c) { return IsAlphanumeric(c) || c == '_'; };
    return pair.first == kNameLabel || pair.first == kDeviceLabel || pair.first == kClusterLabel ||
           pair.second.empty() || !std::ranges::all_of(pair.first, plain);
  });
  for (auto& [name, value] : labels.pairs) value = Printable(value);
  return labels;
}

}  // namespace

std::string RemoteSamples::KeyAsRead(std::string_view key) { return KeyOf(StorableLabels(key)); }

void RemoteSamples::Append(const std::string& device, std::string_view key, std::span<const Sample> samples,
                           std::string& request) const {
  Labels labels{
      {{"__name__", std::string(kStoredName)}, {kDeviceLabel, Printable(device)}, {kClusterLabel, cluster_}}};
  const Labels own = StorableLabels(key);
  for (const auto& [name, value] : own.pairs)
    labels.pairs.emplace_back(name == "__name__" ? kNameLabel : name, value);
  AppendRemoteWrite(KeyOf(std::move(labels)), samples, request);
}

Result<void> RemoteSamples::Write(std::string_view request) const {
  return request.empty() ? Result<void>() : Post(request);
}

Result<void> RemoteSamples::TryWriting() const {
  Result<void> posted = Post({});
  return !posted && posted.error().kind == ErrorKind::kMalformed ? Result<void>() : posted;
}

Result<void> RemoteSamples::Post(std::string_view request) const {
  TRY(StoreAnswer(write_({.post = true,
                          .body = Snappy(request),
                          .headers = {"Content-Type: application/x-protobuf", "Content-Encoding: snappy",
                                      "X-Prometheus-Remote-Write-Version: 0.1.0", "Expect:"}}),
                  ErrorKind::kMalformed));
  return {};
}

Result<DeviceSeries> RemoteSamples::Read(const std::string& device, const Interval& window) const {
  // No sample is further ahead than this.
  const Interval closed{std::max(window.from, Time(24h)), std::min(window.to, now_() + 1h)};
  if (closed.from > closed.to) return {};
  // Stores differ on whether the ends of a range are in it.
  const std::int64_t last = closed.to.time_since_epoch() / 1s + 1;
  const std::string query =
      fmt::format("{}{{{}={},{}={}}}[{}s]", kStoredName, kClusterLabel, PromqlQuoted(cluster_), kDeviceLabel,
                  PromqlQuoted(Printable(device)), last - closed.from.time_since_epoch() / 1s + 1);
  TRY_ASSIGN(const std::string answer,
             StoreAnswer(query_({.path = "/api/v1/query",
                                 .form = {{"query", query}, {"time", std::to_string(last)}},
                                 .post = true}),
                         ErrorKind::kUnreadable));
  return ReadMatrix(answer, closed);
}

}  // namespace walkdown::inline store
