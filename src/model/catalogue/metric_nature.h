#pragma once

#include <cstdint>
#include <string_view>

#include "model/catalogue/exported_metric.h"

// What an export may do to a metric and still tell the truth.
namespace walkdown::inline model {

// From the last that a series budget sheds.
enum class Usefulness : std::uint8_t {
  kCoverage,   // Whether a host and its GPUs are heard at all.
  kDiagnosed,  // The catalogue's signals, and the joins between them.
  kOther,
  kDetail,  // Histograms, and what is counted for each link, process, socket or cgroup.
};

struct MetricNature {
  Summary summary{};
  bool adds = false;  // Of several parts, a gauge's whole is their sum and not their mean.
  Usefulness usefulness{};
  const ExportedMetric* exported = nullptr;  // Null for one that the catalogue lacks.
};

// By the catalogue, and else by Prometheus's naming conventions.
MetricNature NatureOf(std::string_view name);

// The name without a histogram's suffix.
std::string_view FamilyName(std::string_view name);

}  // namespace walkdown::inline model
