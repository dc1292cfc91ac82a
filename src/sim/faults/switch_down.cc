// A leaf reboots, which takes four minutes.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimOutage> SwitchDownOutages(const SimIncident&, const Fault& fault) {
  return {{fault.onset, fault.onset + 240}};
}

}  // namespace

FaultSpec SwitchDownFault() {
  return {
      .cause = CauseId("switch.down"),
      .part = ItsLeaf,
      .fate = JobFate::kDies,
      .idles_its_gpu = true,
      .reach = UnderItsLeaf,
      .effects = [](const Fault&) { return FaultEffects{.leaf_reboots = true}; },
      .outages = SwitchDownOutages,
      .last_words = RingsAreCut,
  };
}

}  // namespace walkdown::inline sim
