#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/catalogue/exported_metric.h"
#include "model/observations/observations.h"

// What the labels of each exporter mean.
namespace walkdown::inline formats {

struct Labels {
  std::vector<std::pair<std::string_view, std::string>> pairs;

  // The first of `names` that has a value; else empty.
  std::string_view Get(std::initializer_list<std::string_view> names) const;
  bool DiffersOnlyInName(const Labels& other) const;
};

inline const std::initializer_list<std::string_view> kGpuUuidLabels{"UUID", "gpu_uuid", "uuid", "GPU_UUID"};

// Marks a series that deploy/prometheus/exporters.yml copied to the agent's name. Its original is read
// instead.
inline constexpr std::string_view kCopyLabel = "walkdown_copy";

// The `instance` label without its port.
std::string_view Address(const Labels& labels);
// The host that a GPU exporter names, if it does.
std::string_view GpuHost(const Labels& labels);
std::optional<PartRef> GpuRef(const Labels& labels, std::optional<int> link);
std::optional<PartRef> SubjectOf(const MetricMatch& match, const Labels& labels);
// The Slurm job and the pod on a GPU. Either may be empty.
Workload WorkloadOf(const Labels& labels);

// The CI run that a job belongs to, if a label says.
std::string_view CiRunOf(const Labels& labels);

// A string in PromQL.
std::string PromqlQuoted(std::string_view text);
// What to paste into Grafana to see this series: a counter as its rate.
std::string QueryFor(std::string_view name, const Labels& labels);
// The same in two steps, for the many series that differ only in their names.
std::string MatchersOf(const Labels& labels);
std::string QueryWith(std::string_view name, std::string_view matchers);

}  // namespace walkdown::inline formats
