#include "sources/prometheus.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "base/text.h"
#include "formats/metrics/labels.h"
#include "formats/metrics/queried_mark.h"
#include "formats/read_source.h"
#include "sources/archive.h"

/// @limits Asking a Prometheus
/// - Each query starts as one metric, {kLongestRange} and 100 targets. One that is over the server's limit or
///   times out is halved, down to two minutes.
/// - After eight queries have failed in a row, no more are sent.
/// - A job, a host or a GPU is fetched with up to eight other hosts as peers, selected by `instance`. Switch
///   metrics come from every switch. With no subject, or no `instance` labels, everything is fetched.
/// - When the server refuses to list the whole fleet's GPUs, as VictoriaMetrics does above
///   `-search.maxSeries`, a job gets no peers.

namespace walkdown::inline sources {
namespace {

// An hour of 100 hosts is about 100,000 samples for a GPU metric: far under any server's limit.
constexpr Duration kLongestRange = 1h;
constexpr std::size_t kTargetsInQuery = 100;
constexpr Duration kShortestRange = 2min;
// A server that fails this many queries running is down, and the rest would only wait for it.
constexpr int kFailuresToGiveUp = 8;

struct Query {
  std::string selector;
  Interval range;

  std::string Text() const {
    return fmt::format("{}[{}s]", selector, std::chrono::ceil<std::chrono::seconds>(range.Length()).count());
  }
};

std::vector<std::string> Selectors(const std::string& metric, std::span<const std::string> targets) {
  const std::optional<MetricMatch> match = FindExportedMetric(metric);
  std::vector<std::string> matchers;
  if (std::string counted = MatcherOfCounted(metric); !counted.empty())
    matchers.push_back(std::move(counted));
  // No label says which switches a job crosses.
  if (targets.empty() || (match && match->metric->scheme == LabelScheme::kSwitchPort))
    return {matchers.empty() ? metric : fmt::format("{}{{{}}}", metric, matchers.front())};
  std::vector<std::string> selectors;
  matchers.emplace_back();
  for (std::size_t first = 0; first < targets.size(); first += kTargetsInQuery) {
    matchers.back() =
        MatcherOfTargets(targets.subspan(first, std::min(kTargetsInQuery, targets.size() - first)));
    selectors.push_back(fmt::format("{}{{{}}}", metric, Join(matchers, ",")));
  }
  return selectors;
}

class Fetcher {
 public:
  Fetcher(const PrometheusApi& api, std::vector<Query> queries, const ReadCallbacks& callbacks)
      : api_(api), queries_(std::move(queries)), callbacks_(callbacks) {}

  void Work() {
    while (const std::optional<Query> query = Next()) Fetch(*query);
  }

  // Once every thread has ended.
  Result<void> Finish(const Interval& window) const {
    if (series_ > 0) return {};
    if (failure_) return std::unexpected(*failure_);
    return NoSamples(api_, window);
  }

 private:
  std::optional<Query> Next() {
    const std::scoped_lock lock(mutex_);
    return next_ < queries_.size() ? std::optional(queries_[next_++]) : std::nullopt;
  }

  std::optional<Error> GivenUp() {
    const std::scoped_lock lock(mutex_);
    return failures_running_ >= kFailuresToGiveUp ? failure_ : std::nullopt;
  }

  void Fetch(const Query& query) {
    const std::optional<Error> given_up = GivenUp();
    const Result<std::string> body =
        given_up
            ? std::unexpected(*given_up)
            : api_.Ask({"/api/v1/query", {{"query", query.Text()}, {"time", ApiTime(query.range.to)}}, true});
    if (!body && !given_up && body.error().kind == ErrorKind::kTruncated &&
        query.range.Length() >= 2 * kShortestRange) {
      const Time middle =
          std::chrono::floor<std::chrono::seconds>(query.range.from + query.range.Length() / 2);
      Fetch({query.selector, {query.range.from, middle}});
      Fetch({query.selector, {middle, query.range.to}});
      return;
    }
    const std::string path = fmt::format("{} @ {}", query.Text(), ApiTime(query.range.to));
    const std::string marked = body ? fmt::format("{}{}", kQueriedMark, Trim(*body).substr(1)) : "";
    ByteStream stream = ByteStream::Of(marked);
    std::string kept;
    std::function<void(std::string_view)> keep;
    if (callbacks_.keep) keep = [&](std::string_view bytes) { kept += bytes; };
    Observations answer = body ? ReadSource(path, stream, keep) : Refused(path, body.error().message);
    answer.report.queried = true;
    answer.location.clear();
    const std::scoped_lock lock(mutex_);
    failures_running_ =
        body ? 0 : failures_running_ + (body.error().kind == ErrorKind::kUnreadable ? kFailuresToGiveUp : 1);
    if (!body) failure_ = body.error();
    series_ += answer.counts.series;
    bytes_ += marked.size();
    if (callbacks_.progress) callbacks_.progress(query.selector, bytes_);
    // A metric that only other hosts have, or that began later, is nothing to report.
    const std::vector<Problem>& problems = answer.report.problems;
    if (problems.size() != 1 || problems.front().message != kNoSeries)
      callbacks_.Deliver(std::move(answer), kept);
  }

  const PrometheusApi& api_;
  std::vector<Query> queries_;
  const ReadCallbacks& callbacks_;
  std::mutex mutex_;
  std::size_t next_ = 0;
  std::uint64_t series_ = 0;
  std::uint64_t bytes_ = 0;
  int failures_running_ = 0;
  std::optional<Error> failure_;
};

}  // namespace

Result<void> ReadPrometheus(const PrometheusApi& api, const Subject& subject, const Interval& window,
                            int concurrency, const ReadCallbacks& callbacks) {
  const Result<std::vector<std::string>> metrics = KnownMetrics(api, window);
  TRY_ASSIGN(const std::vector<std::string> targets,
             metrics ? FindTargets(api, *metrics, subject, window) : metrics);
  std::vector<Query> queries;
  for (const std::string& metric : *metrics) {
    for (const std::string& selector : Selectors(metric, targets)) {
      for (Time from = window.from; from < window.to; from += kLongestRange)
        queries.push_back({selector, {from, std::min(from + kLongestRange, window.to)}});
    }
  }
  Fetcher fetcher(api, std::move(queries), callbacks);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < concurrency; ++i) threads.emplace_back([&] { fetcher.Work(); });
  }
  return fetcher.Finish(window);
}

}  // namespace walkdown::inline sources
