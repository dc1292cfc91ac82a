#include "server/watch/prometheus_watch.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "sources/prometheus_scope.h"
#include "wire/query_matrix.h"

namespace walkdown::inline server {
namespace {

constexpr const char* kWatermarkKind = "watermark";
constexpr const char* kWatchedServer = "prometheus";
constexpr std::size_t kMetricsInQuery = 16;
constexpr Duration kLongestSlice = 5min;
constexpr Duration kShortestSlice = 15s;
// A site's new metric is read this much later.
constexpr Duration kListAgain = 1min;
// After a longer stop, the present matters more than the gap.
constexpr Duration kLongestCatchUp = 24h;

}  // namespace

Result<Time> PrometheusWatch::StoredWatermark(Time now) {
  TRY_ASSIGN(const std::optional<Document> stored, monitor_.stores.state.Get(kWatermarkKind, kWatchedServer));
  return stored ? std::clamp(Time(Duration(stored->rank)), now - kLongestCatchUp, now) : now - kLookBack;
}

Result<void> PrometheusWatch::ListMetrics(const Interval& slice) {
  if (!metrics_.empty() && std::chrono::abs(slice.to - listed_) < kListAgain) return {};
  ++queries_;
  TRY_ASSIGN(metrics_, MetricNames(api_, slice));
  const std::shared_ptr<const ServerConfig> config = monitor_.settings.Get();
  std::erase_if(metrics_, [&](const std::string& name) {
    return !IsKnownMetric(name) && !config->aliases.contains(name);
  });
  listed_ = slice.to;
  return {};
}

Result<Time> PrometheusWatch::WriteUnseen(const SampleBatch& answer) {
  SampleBatch unseen;
  std::int64_t newest = 0;
  for (const SampleBatch::Series& series : answer.series) {
    const std::span<const Sample> all = answer.Of(series);
    if (all.empty()) continue;
    newest = std::max(newest, all.back().milliseconds);
    const auto written = written_.find(std::hash<std::string_view>()(series.key));
    const auto first = std::ranges::upper_bound(all, written == written_.end() ? 0 : written->second, {},
                                                &Sample::milliseconds);
    if (first != all.end()) unseen.Add(series.key, {first, all.end()});
  }
  if (unseen.series.empty()) return Sample{newest}.time();
  TRY_ASSIGN(const Receipt receipt, write_(unseen));
  if (receipt.refused > 0)
    monitor_.Complain("keep all of the watched server's samples", Failure(ErrorKind::kMalformed, receipt.why),
                      Sample{newest}.time());
  for (const SampleBatch::Series& series : unseen.series)
    written_[std::hash<std::string_view>()(series.key)] = unseen.Of(series).back().milliseconds;
  return Sample{newest}.time();
}

Result<Time> PrometheusWatch::Copy(std::span<const std::string> metrics, const Interval& slice) {
  std::vector<std::string> names;
  for (const std::string& metric : metrics) names.push_back(RegexQuoted(metric));
  const std::string query =
      fmt::format("{{__name__=~{}}}[{}s]", PromqlQuoted(Join(names, "|")), slice.Length() / 1s + 2);
  ++queries_;
  const Result<std::string> body =
      api_.Ask({"/api/v1/query", {{"query", query}, {"time", ApiTime(slice.to)}}, true});
  const bool over_limit = !body && body.error().kind == ErrorKind::kTruncated;
  if (over_limit && (metrics.size() > 1 || slice.Length() >= 2 * kShortestSlice)) {
    const std::size_t half = metrics.size() / 2;
    const Time middle = slice.from + slice.Length() / 2;
    TRY_ASSIGN(const Time first,
               half > 0 ? Copy(metrics.first(half), slice) : Copy(metrics, {slice.from, middle}));
    TRY_ASSIGN(const Time second,
               half > 0 ? Copy(metrics.subspan(half), slice) : Copy(metrics, {middle, slice.to}));
    return std::max(first, second);
  }
  TRY(body);
  bytes_ += body->size();
  TRY_ASSIGN(const SampleBatch answer, DecodeQueryMatrix(*body));
  return WriteUnseen(answer);
}

Result<bool> PrometheusWatch::ReadSlice(const WatchedServer& settings, Time now) {
  if (watermark_.load() == Time() || watermark_.load() > now) {
    TRY_ASSIGN(watermark_, StoredWatermark(now));
  }
  const Time mark = watermark_;
  const Interval slice{mark - settings.delay, std::min(mark + kLongestSlice, now)};
  TRY(ListMetrics(slice));
  // It follows the samples and not this host's clock, so that a server that lags loses none. It passes a time
  // with no samples once that is a slice ago.
  Time reached = std::max(mark, std::min(slice.to, now - kLongestSlice + settings.interval + 30s));
  for (std::size_t first = 0; first < metrics_.size(); first += kMetricsInQuery) {
    TRY_ASSIGN(
        const Time newest,
        Copy(std::span(metrics_).subspan(first, std::min(kMetricsInQuery, metrics_.size() - first)), slice));
    reached = std::max(reached, std::min(newest, slice.to));
  }
  TRY(monitor_.stores.state.Put({.kind = kWatermarkKind,
                                 .key = kWatchedServer,
                                 .rank = reached.time_since_epoch().count(),
                                 .body = "{}"}));
  watermark_ = reached;
  std::erase_if(written_,
                [&](const auto& series) { return series.second < Milliseconds(slice.from - kLongestSlice); });
  return slice.to == now;
}

Duration PrometheusWatch::Poll(Time now) {
  const std::shared_ptr<const ServerConfig> config = monitor_.settings.Get();
  if (!monitor_.stores.Owns(kWatchedServer)) {
    // Another server moves it meanwhile.
    watermark_ = Time();
    return config->prometheus.interval;
  }
  const Result<bool> caught_up = ReadSlice(config->prometheus, now);
  up_ = caught_up && !metrics_.empty();
  monitor_.Complain("read the watched server", StatusOf(caught_up), now);
  if (caught_up == true && metrics_.empty())
    monitor_.Complain(
        "watch the metrics server",
        Failure(ErrorKind::kUsage, "it has no recent metric that `walkdown reference` lists", api_.name),
        now);
  return caught_up == false ? 0s : config->prometheus.interval;
}

void PrometheusWatch::AddMetrics(std::vector<Metric>& metrics) const {
  if (watermark_.load() == Time()) return;
  metrics.push_back({"walkdown_prometheus_up",
                     "Whether the last poll of the watched server gave known metrics", up_ ? 1.0 : 0.0});
  metrics.push_back({"walkdown_prometheus_watermark_seconds",
                     "The time up to which the watched server has been read",
                     Seconds(watermark_.load().time_since_epoch())});
  metrics.push_back({"walkdown_prometheus_queries_total", "Queries sent to the watched server",
                     static_cast<double>(queries_)});
  metrics.push_back({"walkdown_prometheus_answer_bytes_total",
                     "The size of its answers with samples, unpacked", static_cast<double>(bytes_)});
}

}  // namespace walkdown::inline server
