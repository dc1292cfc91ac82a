// One NIC's link goes down five times, for nine seconds each.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimOutage> LinkFlapOutages(const SimIncident& incident, const Fault& fault) {
  if (fault.onset > incident.length()) return {};
  std::vector<SimOutage> outages;
  for (const SimSeconds after : {0, 83, 131, 248, 342})
    outages.push_back({fault.onset + after, fault.onset + after + 9});
  return outages;
}

}  // namespace

FaultSpec LinkFlapFault() {
  return {
      .cause = CauseId("link.flap"),
      .part = ItsLink,
      .outages = LinkFlapOutages,
  };
}

}  // namespace walkdown::inline sim
