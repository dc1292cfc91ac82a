// One NIC's link goes down and stays down.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimOutage> LinkDownOutages(const SimIncident& incident, const Fault& fault) {
  if (fault.onset > incident.length()) return {};
  return {{fault.onset, 2 * incident.length()}};
}

}  // namespace

FaultSpec LinkDownFault() {
  return {
      .cause = CauseId("link.down"),
      .part = ItsLink,
      .fate = JobFate::kDies,
      .idles_its_gpu = true,
      .outages = LinkDownOutages,
      .last_words = RingsAreCut,
  };
}

}  // namespace walkdown::inline sim
