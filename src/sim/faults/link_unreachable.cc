// One NIC stops answering both its neighbours on the ring. Its link stays up, and no counter moves.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::optional<SimLine> LinkUnreachableLastWords(const SimIncident& incident, const Fault& fault, Slot slot) {
  if (slot == incident.fleet().Previous(fault.slot))
    return RetriesExceeded(incident, fault, slot, fault.slot, "Send");
  // A receiver writes to its sender, to say that it is ready.
  if (slot == incident.fleet().Next(fault.slot))
    return RetriesExceeded(incident, fault, slot, fault.slot, "Recv");
  return UsualEcho(incident, fault, slot);
}

}  // namespace

FaultSpec LinkUnreachableFault() {
  return {
      .cause = CauseId("link.unreachable"),
      .part = ItsLink,
      .fate = JobFate::kDies,
      .last_words = LinkUnreachableLastWords,
      .slurm = {.exit_of_others = "Terminated"},
  };
}

}  // namespace walkdown::inline sim
