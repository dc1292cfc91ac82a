#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "formats/tree.h"
#include "sources/prometheus_api.h"

// Finding out what to fetch: which metrics, from which targets, and for which time.
namespace walkdown::inline sources {

// With nothing set, the whole fleet.
struct Subject {
  std::string job;
  std::set<std::string> hosts;
  std::string gpu_uuid;
};

// A successful answer to a request about the window.
Result<Tree> AskJson(const PrometheusApi& api, HttpRequest request, const Interval& window);
// Every GPU exporter has one of these, once for each GPU.
std::vector<std::string> VitalMetrics(std::vector<std::string> metrics);

Result<std::vector<std::string>> MetricNames(const PrometheusApi& api, const Interval& window);
bool IsKnownMetric(const std::string& name);

// The metrics of the catalogue that the server holds in that window. Fails when there are none.
Result<std::vector<std::string>> KnownMetrics(const PrometheusApi& api, const Interval& window);

inline constexpr Duration kJobSearchStep = 5min;
// An id is reused only long after its job has ended.
inline constexpr Duration kLongestGapInJob = 1h;

// When the job last ran within `searched`, by the labels of its GPUs.
Result<Interval> FindJobLifetime(const PrometheusApi& api, const std::string& job, const Interval& searched);

// The scrape targets, without their ports, of the subject's hosts, of the jobs on them, and of a few peers.
// Empty when everything has to be fetched.
Result<std::vector<std::string>> FindTargets(const PrometheusApi& api,
                                             const std::vector<std::string>& metrics, const Subject& subject,
                                             const Interval& window);

// Label matchers. This one leaves out the series of a metric that the catalogue does not count, and may be
// empty.
std::string MatcherOfCounted(const std::string& metric);
// This one takes any port and any domain of the targets.
std::string MatcherOfTargets(std::span<const std::string> targets);

// Matches exactly this text in a regular expression.
std::string RegexQuoted(std::string_view text);

// The failure of a range that is empty.
std::unexpected<Error> NoSamples(const PrometheusApi& api, const Interval& window);

}  // namespace walkdown::inline sources
