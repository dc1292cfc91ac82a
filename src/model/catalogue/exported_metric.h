#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/catalogue/signal.h"

// The exporters' half of the signal catalogue.
namespace walkdown::inline model {

// Which labels identify the part that a metric describes.
enum class LabelScheme : std::uint8_t {
  kDcgm,
  kOtherGpu,
  kHost,
  kRdma,
  kNetdev,
  kPciDevice,
  kDisk,
  kMount,
  kSwitchPort,
  kAgent,  // `walkdown agent` has one set of labels for every kind of part.
};

constexpr bool IsGpuScheme(LabelScheme scheme) {
  return scheme == LabelScheme::kDcgm || scheme == LabelScheme::kOtherGpu;
}

// One exporter's name for a signal.
struct ExportedMetric {
  // '#' stands for a number: an NVLink for DCGM, else a priority. A leading '*' stands for any prefix.
  std::string_view name;
  Signal signal;
  LabelScheme scheme;
  double scale = 1;
  CounterWidth width;
  std::optional<double> true_when;  // For a state code: the one value that means 1.
  std::string_view only_label;      // When set, only series with this label and one of these values count.
  std::string_view only_values;     // Separated by '|'.
};

struct MetricMatch {
  const ExportedMetric* metric = nullptr;
  std::optional<int> number;  // What '#' stood for.
  bool aliased = false;       // The name is the site's own.
};

std::span<const ExportedMetric> AllExportedMetrics();

// Those among them that `walkdown agent` exports, one for a signal.
std::span<const ExportedMetric> AgentMetrics();
std::optional<MetricMatch> FindExportedMetric(std::string_view name);

// A site's names for metrics, and the catalogue's.
using SiteAliases = std::map<std::string, std::string, std::less<>>;
// Null for none. Only while no other thread runs.
void UseSiteAliases(const SiteAliases* aliases);

// The value in the signal's unit. Empty for the exporter's ways of saying "no reading".
std::optional<double> Canonical(const ExportedMetric& metric, double exported);

}  // namespace walkdown::inline model
