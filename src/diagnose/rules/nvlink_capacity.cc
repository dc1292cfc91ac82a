#include "diagnose/rules/nvlink_capacity.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace walkdown::inline diagnose {
namespace {

// The counters leave out headers and flow control. A copy between two H100s tops out near 395 GB/s, on links
// that report 478.
constexpr double kNvlinkPayloadShare = 0.85;

struct NvlinkModel {
  std::string_view name;
  double links = 0;
  double bytes_per_second = 0;  // Of one link, as `nvidia-smi nvlink -s` prints it.
};

constexpr auto kNvlinkModels = std::to_array<NvlinkModel>({{"v100", 6, 25.781e9},
                                                           {"a100", 12, 25e9},
                                                           {"h100", 18, 26.562e9},
                                                           {"h200", 18, 26.562e9},
                                                           {"b200", 18, 53.125e9},
                                                           {"b300", 18, 53.125e9}});

std::optional<NvlinkModel> NvlinkModelOf(const Part& gpu) {
  const std::string model = Lower(gpu.model);
  // These have as many links as were bridged or wired.
  if (ContainsAny(model, {"pcie", "nvl", "gh200"})) return std::nullopt;
  const auto* const found =
      std::ranges::find_if(kNvlinkModels, [&](const NvlinkModel& one) { return model.contains(one.name); });
  return found == kNvlinkModels.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

std::optional<double> NvlinkCapacity(const Evidence& evidence, PartIndex part) {
  const Graph& graph = evidence.graph;
  const bool one_link = graph[part].kind == PartKind::kNvlink;
  double reported = 0;
  for (const PartIndex link : one_link ? std::vector{part} : graph.Children(part, PartKind::kNvlink))
    reported += evidence.series.Latest(link, Signal::kNvlinkSpeed).value_or(Reading{}).value;
  if (reported > 0) return reported * kNvlinkPayloadShare;
  const std::optional<NvlinkModel> model =
      NvlinkModelOf(graph[one_link ? graph[part].parent.value_or(part) : part]);
  if (!model) return std::nullopt;
  return (one_link ? 1 : model->links) * model->bytes_per_second * kNvlinkPayloadShare;
}

}  // namespace walkdown::inline diagnose
