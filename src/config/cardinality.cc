#include "config/cardinality.h"

#include <algorithm>
#include <array>
#include <limits>

/// @settings Presets of cardinality
/// - `none` is the default, and is for under 100 GPUs.
/// - `30s` keeps one sample of each series in 30 s, and is for up to 1,000 GPUs.
/// - `60s` keeps one in 60 s, and is for up to 10,000 GPUs.
/// - `60s-pruned` is for more. It also drops the labels `nvlink_id`, `nvlink`, `rank`, `pid`, `process`,
///   `cgroup`, `sport`, `dport`, `lane`, `cpu`, `commit` and `test_run_id`. It moves a GPU's UUID, bus id,
///   model and driver to an info series, and allows the branches `main` and `master`.
///
/// No rule of your own may name `hostname`, `Hostname`, `instance`, `job`, `counted_by`, `le` or `quantile`.

namespace walkdown::inline config {

std::span<const CardinalityPreset> CardinalityPresets() {
  static const std::vector<CardinalityPreset> kPresets{
      {"none", 99, {}},
      {"30s", 1'000, {.interval = 30s}},
      {"60s", 10'000, {.interval = 60s}},
      {"60s-pruned",
       std::numeric_limits<std::uint64_t>::max(),
       {.interval = 60s,
        .drop = {"nvlink_id", "nvlink", "rank", "pid", "process", "cgroup", "sport", "dport", "lane", "cpu",
                 "commit", "test_run_id"},
        .info = {"gpu_uuid", "UUID", "pci_bus_id", "modelName", "DCGM_FI_DRIVER_VERSION"},
        .allow = {{"branch", {"main", "master"}}}}}};
  return kPresets;
}

const CardinalityPreset& PresetFor(std::uint64_t gpus) {
  return *std::ranges::lower_bound(CardinalityPresets(), gpus, {}, &CardinalityPreset::most_gpus);
}

bool IsFixedLabel(std::string_view label) {
  constexpr auto kFixed = std::to_array<std::string_view>(
      {"__name__", "hostname", "Hostname", "instance", "job", "counted_by", "le", "quantile"});
  return std::ranges::count(kFixed, label) > 0;
}

}  // namespace walkdown::inline config
