// One rank calls a broadcast where the others call an all-reduce, in the group of all ranks. Every watchdog
// then times out, and aborts its process.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::optional<SimLine> JobMismatchLastWords(const SimIncident& incident, const Fault& fault, Slot slot) {
  return WatchdogTimeoutLine(incident, fault, slot, incident.fleet().Rank(slot),
                             slot == fault.slot ? "BROADCAST" : "ALLREDUCE");
}

std::vector<SimCollective> JobMismatchRecorder(const SimFleet& fleet, const Fault& fault, Slot slot) {
  const SimCollective pending{.group = "0",
                              .description = "default_pg",
                              .ranks = fleet.ranks(),
                              .sequence = kHungCollective,
                              .operation = slot == fault.slot ? "broadcast" : "all_reduce"};
  return {LastInsideHost(fleet, slot, 901, true), LastOnRing(fleet, slot, 2048, true), pending};
}

}  // namespace

FaultSpec JobMismatchFault() {
  return {
      .cause = CauseId("job.mismatch"),
      .part = ItsRank,
      .fate = JobFate::kHangs,
      .last_words = JobMismatchLastWords,
      .flight_recorder = JobMismatchRecorder,
      .slurm = {.exit_of_others = "Aborted (core dumped)"},
  };
}

}  // namespace walkdown::inline sim
