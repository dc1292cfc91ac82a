#include <algorithm>
#include <array>

#include "sim/fault_registry.h"
#include "sim/random.h"
#include "sim/simulate.h"

namespace walkdown::inline sim {
namespace {

template <typename Choices>
auto AnyOf(const Choices& choices, Random& random) {
  return choices.at(static_cast<std::size_t>(random.Below(static_cast<int>(choices.size()))));
}

// Kubernetes has no words for what only Slurm reports.
bool NeedsSlurm(const CauseId& cause) {
  const FaultSpec* const spec = FindFaultSpec(cause);
  return spec != nullptr &&
         (spec->slurm.cancel_reason || spec->fate == JobFate::kStopped || spec->slurm.job_state != "FAILED" ||
          (!spec->slurm.exit_at_fault.empty() && spec->error_lines == nullptr));
}

}  // namespace

Scenario Roughened(Scenario scenario) {
  constexpr auto kOffsets = std::to_array<Duration>({-8h, -5h, -210min, 1h, 2h, 330min, 345min, 8h, 9h});
  Random random(scenario.seed, 5);
  const auto one_in = [&](int cases) { return random.Below(cases) == 0; };
  const auto has = [&](const CauseId& cause) { return std::ranges::count(scenario.faults, cause) > 0; };
  Site& site = scenario.site;
  site.utc_offset = one_in(2) ? AnyOf(kOffsets, random) : 0s;
  // Only NCCL's log names its transport.
  site.nccl_info = one_in(2) || has("config.transport"_cause);
  site.inspector = one_in(2) || has("job.pauses"_cause) || has("job.imbalance"_cause);
  site.progress_bar = one_in(3);
  site.kubernetes = one_in(4) && std::ranges::none_of(scenario.faults, NeedsSlurm);
  site.requeued = one_in(4) && !site.kubernetes;
  site.neighbour = one_in(3);
  site.parallelism = static_cast<Parallelism>(random.Below(3));
  if (has("job.imbalance"_cause)) site.parallelism = Parallelism::kTensor;
  if (const double noise = random.Between(0.03, 0.07); one_in(2) && !scenario.step_noise)
    scenario.step_noise = noise;
  if (one_in(4)) scenario.course = one_in(2) ? FaultCourse::kCreeps : FaultCourse::kComesAndGoes;

  std::vector<CauseId> harmless;
  for (const FaultSpec& spec : AllFaultSpecs()) {
    if (spec.harmless && !has(spec.cause) && (site.neighbour || !spec.harmless->on_neighbour))
      harmless.push_back(spec.cause);
  }
  if (one_in(2) && !harmless.empty()) scenario.coincidence = AnyOf(harmless, random);
  return scenario;
}

}  // namespace walkdown::inline sim
