#include "sim/simulate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "sim/fault_registry.h"
#include "sim/writers.h"

namespace walkdown::inline sim {
namespace {

Result<void> Check(const Scenario& scenario) {
  const auto refuse = [](std::string_view flag, std::string_view expected) {
    return Failure(ErrorKind::kUsage, fmt::format("expected {}", expected), std::string(flag));
  };
  const auto ends_job = [](const CauseId& cause) { return EndingOf(cause) != JobFate::kRunsOn; };
  if (scenario.hosts < 4 || scenario.hosts > 60000) return refuse("--hosts", "4 to 60000");
  if (scenario.idle_hosts < 0 || scenario.idle_hosts > 60000 - scenario.hosts)
    return refuse("idle_hosts", "0 or more, and at most 60000 hosts in all");
  if (scenario.scrape_seconds < 1) return refuse("scrape_seconds", "1 or more");
  if (scenario.inspect_every < 1) return refuse("inspect_every", "1 or more");
  if (scenario.gpus_per_host != 2 && scenario.gpus_per_host != 4 && scenario.gpus_per_host != 8)
    return refuse("--gpus-per-host", "2, 4 or 8");
  if (scenario.minutes < 30 || scenario.minutes > 10080)
    return refuse("--minutes", "30 to 10080, since a hang alone takes 10");
  if (scenario.slowdown &&
      (std::isnan(*scenario.slowdown) || *scenario.slowdown <= 0 || *scenario.slowdown > 3))
    return refuse("--slowdown", "a share above 0 and at most 3");
  for (const CauseId& cause : scenario.faults) {
    if (FindFaultSpec(cause) == nullptr)
      return refuse("--fault", fmt::format("a cause that can be simulated, found \"{}\"", cause.name()));
  }
  if (scenario.step_noise &&
      (std::isnan(*scenario.step_noise) || *scenario.step_noise < 0 || *scenario.step_noise > 0.3))
    return refuse("--step-noise", "a share from 0 to 0.3");
  if (std::ranges::count_if(scenario.faults, ends_job) > 1)
    return refuse("--fault", "at most one cause that ends the job");
  if (std::set(scenario.faults.begin(), scenario.faults.end()).size() != scenario.faults.size())
    return refuse("--fault", "each cause once");
  return {};
}

}  // namespace

std::vector<CauseId> SimulatedCauses() {
  std::vector<CauseId> causes;
  for (const FaultSpec& spec : AllFaultSpecs()) causes.push_back(spec.cause);
  return causes;
}

std::vector<Injected> InjectedInto(const SimIncident& incident) {
  std::vector<Injected> injected;
  for (const Fault& fault : incident.faults()) {
    const auto [part, in_host] = fault.spec->part(incident, fault);
    injected.push_back(
        {.cause = fault.spec->cause,
         .part = part,
         .host = in_host ? incident.fleet().Host(fault.slot.host) : "",
         .onset = fault.onset > 0 ? std::optional(incident.TrueTime(fault.onset)) : std::nullopt,
         .harms_job = fault.spec->harms_job && !fault.harmless});
  }
  return injected;
}

Result<std::vector<Injected>> Simulate(const Scenario& scenario, const AppendToFile& append) {
  TRY(Check(scenario));
  const SimIncident incident(scenario);
  for (const auto write : {WriteInventory, WriteJobLog, WriteCollectives, WriteMetrics, WriteSflow})
    write(incident, append);

  return InjectedInto(incident);
}

}  // namespace walkdown::inline sim
