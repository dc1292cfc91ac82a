#include "runs/compare/slos.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "diagnose/fact.h"
#include "model/catalogue/cause.h"
#include "runs/compare/compare.h"

namespace walkdown::inline runs {
namespace {

// Empty when it was not measured, and an empty text when it did not offend.
using Offence = std::optional<std::string>;

Offence LongerThan(std::optional<double> seconds, Duration limit) {
  if (!seconds) return std::nullopt;
  return FromSeconds(*seconds) > limit ? FormatDuration(FromSeconds(*seconds)) : "";
}

Offence Stalled(const TestRun& run, std::span<const TestRun> runs, double loss) {
  const std::optional<double> utilisation = run.Condition(condition::kGpuUtilisation);
  const Runs history = utilisation ? HistoryOf(run, runs) : Runs();
  const std::optional<double> usual = UsualCondition(history, condition::kGpuUtilisation);
  if (!utilisation || !usual || history.size() < kFewestRuns) return std::nullopt;
  if (*utilisation >= (1 - loss) * *usual) return "";
  for (const RunCause& cause : MachineCauses(run, history)) {
    const bool stall = cause.cause == "host.cpu" || cause.cause == "storage.slow";
    if (stall && cause.blame == Blame::kMachine)
      return fmt::format("{} against the usual {}, by {}", Percent(*utilisation), Percent(*usual),
                         cause.cause);
  }
  return "";
}

std::string Under(double budget) {
  return budget == 0 ? "No runs" : fmt::format("Under {:g}% of runs", 100 * budget);
}

}  // namespace

std::string_view Slo::State() const {
  if (measured == 0) return "unknown";
  return offenders.empty() || static_cast<double>(offenders.size()) < budget * static_cast<double>(measured)
             ? "met"
             : "missed";
}

std::vector<Slo> JudgeSlos(std::span<const TestRun> runs, const SloSettings& settings, Time now) {
  std::vector<Slo> slos{
      {"nvlink_saturation",
       fmt::format("{} have NVLink above {} for more than {}", Under(settings.nvlink_budget),
                   Percent(settings.nvlink_share), FormatDuration(settings.nvlink_for)),
       settings.nvlink_budget},
      {"gpu_stalls",
       fmt::format("{} lose more than {} of their baseline GPU utilisation to CPU or storage stalls",
                   Under(settings.stall_budget), Percent(settings.utilisation_loss)),
       settings.stall_budget},
      {"read_latency",
       fmt::format("{} have a p99 read latency above {}", Under(settings.read_budget),
                   FormatDuration(settings.read_p99)),
       settings.read_budget}};
  const std::string above = condition::NvlinkAbove(static_cast<int>(std::lround(20 * settings.nvlink_share)));
  for (const TestRun& run : std::views::reverse(runs)) {
    if (now - run.start > settings.window) break;
    const std::array offences{LongerThan(run.Condition(above), settings.nvlink_for),
                              Stalled(run, runs, settings.utilisation_loss),
                              LongerThan(run.Condition(condition::kReadP99), settings.read_p99)};
    for (std::size_t i = 0; i < slos.size(); ++i) {
      const Offence& offence = offences.at(i);
      ++(offence ? slos[i].measured : slos[i].unmeasured);
      if (offence && !offence->empty()) slos[i].offenders.emplace_back(&run, *offence);
    }
  }
  return slos;
}

}  // namespace walkdown::inline runs
