#include "model/catalogue/exported_metric.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <unordered_map>

#include "base/text.h"
#include "model/catalogue/signal_spec.h"

namespace walkdown::inline model {
namespace {

const SiteAliases* site_aliases = nullptr;

template <typename Wanted>
std::vector<ExportedMetric> ExportedMetricsWhere(Wanted wanted) {
  std::vector<ExportedMetric> metrics;
  for (const signal_spec::SignalSpec& spec : signal_spec::All()) {
    for (const signal_spec::SignalName& name : spec.names) {
      if (wanted(name.metric)) metrics.emplace_back(name.metric).signal = spec.info.signal;
    }
  }
  return metrics;
}

const ExportedMetric* Lookup(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const ExportedMetric*> by_name;
    for (const ExportedMetric& metric : AllExportedMetrics()) by_name.emplace(metric.name, &metric);
    return by_name;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? nullptr : found->second;
}

// DCGM reports "blank", "not found" and "not supported" as codes just above one of three bases.
bool IsDcgmBlank(double value) {
  constexpr double kInt32Base = 0x7ffffff0;
  constexpr double kDoubleBase = 140737488355328.0;  // The 64-bit base lies above it.
  return value >= kDoubleBase || (value >= kInt32Base && value < kInt32Base + 16);
}

// How a GPU without the sensor, a PCI function without a link and a port without a carrier answer.
bool IsNoReading(Signal signal, double value) {
  constexpr double kAllOnes8 = 255;
  switch (signal) {
    case Signal::kGpuTemperature:
    case Signal::kMemoryTemperature:
    case Signal::kEdgeTemperature:
    case Signal::kPcieWidth:
    case Signal::kPcieMaxWidth: return value <= 0 || value >= kAllOnes8;
    case Signal::kLinkRate: return value <= 0;
    default: return false;
  }
}

}  // namespace

std::span<const ExportedMetric> AllExportedMetrics() {
  static const std::vector<ExportedMetric> kAll =
      ExportedMetricsWhere([](const ExportedMetric&) { return true; });
  return kAll;
}

std::span<const ExportedMetric> AgentMetrics() {
  static const std::vector<ExportedMetric> kOwn =
      ExportedMetricsWhere([](const ExportedMetric& metric) { return metric.scheme == LabelScheme::kAgent; });
  return kOwn;
}

void UseSiteAliases(const SiteAliases* aliases) { site_aliases = aliases; }

std::optional<MetricMatch> FindExportedMetric(std::string_view name) {
  if (site_aliases != nullptr && site_aliases->contains(name)) {
    std::optional<MetricMatch> match = FindExportedMetric(site_aliases->find(name)->second);
    if (match) match->aliased = true;
    return match;
  }
  if (name.starts_with("amd_gpu_") || name.starts_with("amd_pcie_")) name.remove_prefix(4);
  if (const ExportedMetric* const metric = Lookup(name)) return MetricMatch{.metric = metric};
  if (name.contains("_state_")) {
    for (const ExportedMetric& metric : AllExportedMetrics()) {
      if (metric.name.starts_with('*') && name.ends_with(metric.name.substr(1)))
        return MetricMatch{.metric = &metric};
    }
  }
  const std::size_t first = name.find_first_of("0123456789");
  if (first == std::string_view::npos) return std::nullopt;
  const std::string_view digits = name.substr(first, name.find_first_not_of("0123456789", first) - first);
  std::string pattern(name);
  pattern.erase(first, digits.size() - 1)[first] = '#';
  const ExportedMetric* const metric = Lookup(pattern);
  if (metric == nullptr) return std::nullopt;
  return MetricMatch{.metric = metric, .number = ParseInt(digits)};
}

std::optional<double> Canonical(const ExportedMetric& metric, double exported) {
  constexpr double kBeyond64Bits = 1.8e19;
  if (std::isnan(exported) || std::abs(exported) > kBeyond64Bits) return std::nullopt;
  if (metric.scheme == LabelScheme::kDcgm && (exported < 0 || IsDcgmBlank(exported))) return std::nullopt;
  if (IsNoReading(metric.signal, exported)) return std::nullopt;
  if (metric.true_when) return exported == *metric.true_when ? 1 : 0;
  const double value = exported * metric.scale;
  // DCGM 4.6 calls its percentage a ratio, and only later exporters divide it.
  return metric.signal == Signal::kGpuUtilisation && value > 1 ? value / 100 : value;
}

}  // namespace walkdown::inline model
