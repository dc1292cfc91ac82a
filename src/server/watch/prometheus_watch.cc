#include "server/watch/prometheus_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "server/watch/watch_pace.h"
#include "sources/case.h"
#include "sources/prometheus_scope.h"
#include "wire/query_matrix.h"

/// @limits Watching a Prometheus
/// - The server polls once in each `interval`. After a slow poll it rests nine times as long as its queries
///   took, up to {kLongestPollRest}.
/// - A poll sends at most one query for each metric. Up to {kMostMetricsInQuery} metrics share one while the
///   answers stay under 8 MiB. One query a minute lists the metrics. A query over the watched server's limit
///   is halved.
/// - Each poll goes back by `delay` from the newest sample that it has, so by default each sample is read up
///   to three times.
/// - The first start reads the last 40 minutes. After a restart or an outage, it goes on from its stored
///   watermark, {kLongestSlice} at a time, and at most {kLongestCatchUp} back.
/// - The metrics of GPUs, switch ports and the agent are polled, with any other that a detector watches. The
///   other metrics of hosts are read only for a diagnosis, over at most six hours. If that fails, the verdict
///   says so and is not `healthy`.

namespace walkdown::inline server {
namespace {

constexpr const char* kWatermarkKind = "watermark";
constexpr const char* kWatchedServer = "prometheus";
constexpr std::ptrdiff_t kMostMetricsInQuery = 16;
// Both servers hold an answer in memory, several times over.
constexpr std::size_t kLargeAnswer = std::size_t{8} << 20U;
constexpr std::size_t kHostsInQuery = 16;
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

Result<WatchedMetrics> PrometheusWatch::Metrics(const Interval& slice, bool list_again) {
  const std::scoped_lock lock(mutex_);
  if (!metrics_.polled.empty() && (!list_again || std::chrono::abs(slice.to - listed_) < kListAgain))
    return metrics_;
  ++queries_;
  TRY_ASSIGN(const std::vector<std::string> names, MetricNames(api_, slice));
  listed_ = slice.to;
  return metrics_ = SortMetrics(names, monitor_.settings.Get()->aliases);
}

Result<void> PrometheusWatch::WriteUnseen(const SampleBatch& answer, std::int64_t& newest) {
  SampleBatch unseen;
  for (const SampleBatch::Series& series : answer.series) {
    const std::span<const Sample> all = answer.Of(series);
    if (all.empty()) continue;
    newest = std::max(newest, all.back().milliseconds);
    const auto written = written_.find(std::hash<std::string_view>()(series.key));
    const auto first = std::ranges::upper_bound(all, written == written_.end() ? 0 : written->second, {},
                                                &Sample::milliseconds);
    if (first != all.end()) unseen.Add(series.key, {first, all.end()});
  }
  if (unseen.series.empty()) return {};
  TRY_ASSIGN(const Receipt receipt, write_(unseen));
  if (receipt.refused > 0)
    monitor_.Complain("keep all of the watched server's samples", Failure(ErrorKind::kMalformed, receipt.why),
                      Sample{newest}.time());
  for (const SampleBatch::Series& series : unseen.series)
    written_[std::hash<std::string_view>()(series.key)] = unseen.Of(series).back().milliseconds;
  return {};
}

Result<void> PrometheusWatch::Ask(const MetricGroup& group, const Interval& slice, const Take& take,
                                  Cost& cost) {
  const std::string query = fmt::format("{}[{}s]", group.Selector(), slice.Length() / 1s + 2);
  ++queries_;
  const Time began = MonotonicTime();
  const Result<std::string> body =
      api_.Ask({"/api/v1/query", {{"query", query}, {"time", ApiTime(slice.to)}}, true});
  cost.waited += MonotonicTime() - began;
  const bool over_limit = !body && body.error().kind == ErrorKind::kTruncated;
  if (over_limit && group.names.size() > 1) {
    const auto middle = group.names.begin() + std::ssize(group.names) / 2;
    TRY(Ask({{group.names.begin(), middle}, group.matchers}, slice, take, cost));
    return Ask({{middle, group.names.end()}, group.matchers}, slice, take, cost);
  }
  if (over_limit && slice.Length() >= 2 * kShortestSlice) {
    const Time middle = slice.from + slice.Length() / 2;
    TRY(Ask(group, {slice.from, middle}, take, cost));
    return Ask(group, {middle, slice.to}, take, cost);
  }
  TRY(body);
  bytes_ += body->size();
  cost.largest_answer = std::max(cost.largest_answer, body->size());
  TRY_ASSIGN(const SampleBatch answer, DecodeQueryMatrix(*body));
  return take(answer);
}

Result<std::map<std::string, DeviceSeries>> PrometheusWatch::Read(const std::set<std::string>& devices,
                                                                  const Interval& window) {
  if (failing_) return Failure(ErrorKind::kUnavailable, "its last poll failed", api_.name);
  std::map<std::string, DeviceSeries> read;
  if (window.Length() <= 0s) return read;
  TRY_ASSIGN(const WatchedMetrics metrics, Metrics(window, !monitor_.stores.Owns(kWatchedServer)));
  if (!metrics.read_on_demand.empty() && window.Length() > kLongestUnaskedWindow + 1h)
    return Failure(ErrorKind::kUsage, "ask about at most six hours", api_.name);
  const Take take = [&](const SampleBatch& answer) -> Result<void> {
    for (const SampleBatch::Series& series : answer.series) {
      TRY_ASSIGN(const Labels labels, LabelsOf(series.key));
      const std::string address = Lower(Address(labels));
      std::ranges::copy_if(
          answer.Of(series),
          std::back_inserter(
              read[devices.contains(address) ? address : DeviceKey(address)][std::string(series.key)]
                  .samples),
          [](const Sample& sample) { return std::isfinite(sample.value); });
    }
    return {};
  };
  const std::vector<std::string> targets(devices.begin(), devices.end());
  for (std::size_t first = 0; first < targets.size(); first += kHostsInQuery) {
    for (MetricGroup group : metrics.read_on_demand) {
      group.matchers.push_back(MatcherOfTargets(
          std::span(targets).subspan(first, std::min(kHostsInQuery, targets.size() - first))));
      Cost cost;
      TRY(Ask(group, window, take, cost));
    }
  }
  for (auto& [device, series] : read) ClipTo(window, series);
  return read;
}

Result<bool> PrometheusWatch::ReadSlice(const WatchedServer& settings, Time now, Cost& cost) {
  if (watermark_.load() == Time() || watermark_.load() > now) {
    TRY_ASSIGN(watermark_, StoredWatermark(now));
  }
  const Time mark = watermark_;
  const Interval slice{mark - settings.delay, std::min(mark + kLongestSlice, now)};
  TRY_ASSIGN(const WatchedMetrics metrics, Metrics(slice, true));
  up_ = !metrics.polled.empty();
  // It follows the samples and not this host's clock, so that a server that lags loses none. It passes a time
  // with no samples once that is a slice ago.
  const Time passed = std::min(slice.to, now - kLongestSlice + std::max(settings.interval, rest_) + 30s);
  std::int64_t newest = 0;
  const Take take = [&](const SampleBatch& answer) { return WriteUnseen(answer, newest); };
  for (const auto& [names, matchers] : metrics.polled) {
    for (auto first = names.begin(); first != names.end();) {
      const auto last = first + std::min(std::ssize(names) - (first - names.begin()), metrics_in_query_);
      TRY(Ask({{std::exchange(first, last), last}, matchers}, slice, take, cost));
    }
  }
  if (cost.largest_answer > kLargeAnswer)
    metrics_in_query_ = std::max<std::ptrdiff_t>(metrics_in_query_ / 2, 1);
  if (cost.largest_answer < kLargeAnswer / 2)
    metrics_in_query_ = std::min(2 * metrics_in_query_, kMostMetricsInQuery);
  const Time reached = std::max({mark, passed, std::min(Sample{newest}.time(), slice.to)});
  TRY(monitor_.stores.state.Put({.kind = kWatermarkKind,
                                 .key = kWatchedServer,
                                 .rank = reached.time_since_epoch().count(),
                                 .body = "{}"}));
  watermark_ = reached;
  absl::erase_if(
      written_, [&](const auto& series) { return series.second < Milliseconds(slice.from - kLongestSlice); });
  return slice.to == now;
}

Duration PrometheusWatch::Poll(Time now) {
  const std::shared_ptr<const ServerConfig> config = monitor_.settings.Get();
  if (!monitor_.stores.Owns(kWatchedServer)) {
    // Another server moves it meanwhile.
    watermark_ = Time();
    failing_ = false;
    return config->prometheus.interval;
  }
  Cost cost;
  const Result<bool> caught_up = ReadSlice(config->prometheus, now, cost);
  failing_ = !caught_up;
  up_ = up_ && caught_up;
  monitor_.Complain("read the watched server", StatusOf(caught_up), now);
  if (caught_up == true && !up_)
    monitor_.Complain(
        "watch the metrics server",
        Failure(ErrorKind::kUsage, "it has no recent metric that `walkdown reference` lists", api_.name),
        now);
  if (!caught_up) return config->prometheus.interval;
  return *caught_up ? rest_ = RestAfterPoll(config->prometheus.interval, cost.waited) : 0s;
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
