#include "formats/job/slurm_accounting.h"

#include <fmt/format.h>

#include "base/text.h"
#include "model/observations/scheduling.h"

namespace walkdown::inline formats {

std::optional<int> GpusInResources(std::string_view resources) {
  if (resources.empty()) return std::nullopt;
  std::optional<int> by_model = 0;
  for (const std::string_view resource : Split(resources, ',')) {
    const std::optional<int> count = ParseInt(resource.substr(resource.find_last_of("=:") + 1));
    if (resource.starts_with("gres/gpu=")) return AddGpus(count, std::nullopt);
    if (resource.starts_with("gres/gpu:") || resource.starts_with("gpu:"))
      by_model = AddGpus(by_model, count);
  }
  return by_model;
}

std::optional<Duration> ParseSlurmLength(std::string_view text) {
  constexpr int kMostDays = 10'000;
  const std::optional<int> days = text.contains('-') ? ParseInt(Before(text, "-")) : 0;
  const std::vector<std::string_view> fields = Split(text.substr(text.find('-') + 1), ':');
  if (!days || *days > kMostDays || fields.size() < 2 || fields.size() > 3) return std::nullopt;
  Duration length{};
  for (const std::string_view field : fields) {
    const std::optional<int> number = ParseInt(field);
    if (!number || *number < 0 || *number > kMostDays) return std::nullopt;
    length = 60 * length + std::chrono::seconds(*number);
  }
  return length + std::chrono::days(*days);
}

FailureDetail FailureOfNode(std::string_view node) {
  return {.speaker = Speaker::kScheduler,
          .cause = "host.down"_cause,
          .strength = Strength::kDecisive,
          .text = fmt::format("Slurm reports {} as the node that failed", Excerpt(node))};
}

}  // namespace walkdown::inline formats
