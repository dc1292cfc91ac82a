#include "model/catalogue/cause.h"

#include <algorithm>
#include <array>

namespace walkdown::inline model {

std::string_view ToString(Owner owner) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"hardware", "network", "storage", "platform", "job", "unknown"});
  return kNames.at(static_cast<std::size_t>(owner));
}

std::string_view ToString(Rerun rerun) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"helps", "helps_elsewhere", "fails_again", "may_help"});
  return kNames.at(static_cast<std::size_t>(rerun));
}

std::string_view ToString(Telemetry telemetry) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"the job's whole log", "its loss figures", "NCCL's log", "per-rank timings or dumps", "kernel logs",
       "GPU metrics", "host metrics", "network counters or wiring"});
  return kNames.at(static_cast<std::size_t>(telemetry));
}

bool CauseSpec::Is(CauseClass kind) const { return std::ranges::count(classes, kind) > 0; }

bool CauseSpec::IsAmong(const std::vector<CauseOrClass>& causes) const {
  return std::ranges::any_of(causes, [&](const CauseOrClass& one) {
    const auto* const kind = std::get_if<CauseClass>(&one);
    return kind != nullptr ? Is(*kind) : std::get<CauseId>(one) == id;
  });
}

}  // namespace walkdown::inline model
