// One host runs out of memory, and its kernel kills a rank.
#include <fmt/format.h>

#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimLine> HostOomKernelLines(const SimFleet& fleet, const Fault& fault) {
  return {
      {0, fmt::format("Out of memory: Killed process {} (python) total-vm:912345672kB, anon-rss:701234560kB",
                      fleet.Pid(fault.slot))}};
}

}  // namespace

FaultSpec HostOomFault() {
  return {
      .cause = CauseId("host.oom"),
      .part = ItsHost,
      .fate = JobFate::kDies,
      .idles_its_gpu = true,
      .reach = OnItsHost,
      .effects = [](const Fault&) { return FaultEffects{.oom_kills = 1}; },
      .kernel_lines = HostOomKernelLines,
  };
}

}  // namespace walkdown::inline sim
