#include "server/watch/watched_metrics.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/triggers.h"
#include "sources/prometheus_scope.h"

namespace walkdown::inline server {
namespace {

bool IsReadOnDemand(const std::string& name) {
  const std::optional<MetricMatch> match = FindExportedMetric(name);
  if (!match) return false;
  const ExportedMetric& metric = *match->metric;
  const bool by_instance = !IsGpuScheme(metric.scheme) && metric.scheme != LabelScheme::kSwitchPort &&
                           metric.scheme != LabelScheme::kAgent;
  // The fleet follows each host's clock and boots.
  return by_instance && TriggerOf(metric.signal).test == TriggerTest::kNothing &&
         metric.signal != Signal::kWallClock && metric.signal != Signal::kBootTime;
}

}  // namespace

std::string MetricGroup::Selector() const {
  std::vector<std::string> quoted;
  for (const std::string& name : names) quoted.push_back(RegexQuoted(name));
  std::vector<std::string> all{"__name__=~" + PromqlQuoted(Join(quoted, "|"))};
  all.insert(all.end(), matchers.begin(), matchers.end());
  return fmt::format("{{{}}}", Join(all, ","));
}

WatchedMetrics SortMetrics(const std::vector<std::string>& names, const MetricAliases& aliases) {
  WatchedMetrics sorted;
  for (const std::string& name : names) {
    const auto alias = aliases.find(name);
    if (alias == aliases.end() && !IsKnownMetric(name)) continue;
    const std::string& known = alias == aliases.end() ? name : alias->second;
    std::vector<std::string> matchers{MatcherOfCounted(known)};
    std::erase(matchers, "");
    std::vector<MetricGroup>& groups = IsReadOnDemand(known) ? sorted.read_on_demand : sorted.polled;
    const auto group = std::ranges::find(groups, matchers, &MetricGroup::matchers);
    (group == groups.end() ? groups.emplace_back(MetricGroup{.matchers = matchers}) : *group)
        .names.push_back(name);
  }
  return sorted;
}

}  // namespace walkdown::inline server
