#include "model/catalogue/metric_nature.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace walkdown::inline model {
namespace {

// The agent's gauges that are no signal, and whose mean would mislead.
constexpr auto kAgentSummaries = std::to_array<std::pair<std::string_view, Summary>>({
    {"up", Summary::kMin},
    {"walkdown_clock_source_synchronized", Summary::kMin},
    {"walkdown_clock_within_limit", Summary::kMin},
    {"walkdown_collector_state", Summary::kLast},
    {"walkdown_export_shed_series", Summary::kLast},
    {"walkdown_fabric_manager_up", Summary::kMin},
    {"walkdown_gpu_health_penalty", Summary::kMax},
    {"walkdown_gpu_health_score", Summary::kMin},
    {"walkdown_gpu_mig_enabled", Summary::kLast},
    {"walkdown_gpu_responding", Summary::kMin},
    {"walkdown_link_dscp_priority", Summary::kLast},
    {"walkdown_link_pfc_enabled", Summary::kLast},
    {"walkdown_link_pre_fec_error_ratio", Summary::kMax},
    {"walkdown_link_queue_watermark_bytes", Summary::kMax},
    {"walkdown_nvlink_up", Summary::kMin},
    {"walkdown_training_gradient_norm", Summary::kMax},
    {"walkdown_training_step", Summary::kLast},
});

bool EndsInAny(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

Usefulness UsefulnessByName(std::string_view name) {
  if (name == "up" || name == "walkdown_collector_state" || name.starts_with("walkdown_export_"))
    return Usefulness::kCoverage;
  if (name == "node_uname_info" || name == "walkdown_rank_info" || name == "walkdown_moved_labels_info")
    return Usefulness::kDiagnosed;
  return FamilyName(name) != name || ContainsAny(name, {"nvlink_", "process_", "socket_", "cgroup_"})
             ? Usefulness::kDetail
             : Usefulness::kOther;
}

}  // namespace

std::string_view FamilyName(std::string_view name) {
  return EndsInAny(name, {"_bucket", "_sum", "_count"}) ? name.substr(0, name.rfind('_')) : name;
}

MetricNature NatureOf(std::string_view name) {
  if (const std::optional<MetricMatch> match = FindExportedMetric(name)) {
    const Signal signal = match->metric->signal;
    const bool covers = std::ranges::count(kGpuVitals, signal) > 0 || signal == Signal::kSampleInterval;
    return {SummaryOf(signal), signal == Signal::kGpuPower || signal == Signal::kNvlinkThroughput,
            covers ? Usefulness::kCoverage : Usefulness::kDiagnosed, match->metric};
  }
  MetricNature nature{.usefulness = UsefulnessByName(name)};
  const auto* const known =
      std::ranges::find(kAgentSummaries, name, &decltype(kAgentSummaries)::value_type::first);
  if (known != kAgentSummaries.end()) {
    nature.summary = known->second;
  } else if (name.ends_with("_total") || FamilyName(name) != name) {
    nature.summary = Summary::kCounter;
  } else if (name.ends_with("_info")) {
    nature.summary = Summary::kLast;
  } else {
    nature.adds = EndsInAny(Lower(name), {"_bytes", "_per_second", "_watts", "_in_flight", "_running",
                                          "_waiting", "_queue_pairs", "_contexts", "_fb_used", "_fb_free"});
  }
  return nature;
}

}  // namespace walkdown::inline model
