// One rank's kernel reads an illegal address.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimLine> JobGpuErrorKernelLines(const SimFleet& fleet, const Fault& fault) {
  return {
      {0, XidLineOfRank(fleet, fault.slot, 31,
                        "Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS faulted @ 0x7f3a_c4000000")}};
}

std::optional<SimLine> JobGpuErrorLastWords(const SimIncident& incident, const Fault& fault, Slot slot) {
  if (slot != fault.slot) return UsualEcho(incident, fault, slot);
  return CudaErrorLine(incident.fleet(), slot, "an illegal memory access was encountered");
}

}  // namespace

FaultSpec JobGpuErrorFault() {
  return {
      .cause = CauseId("job.gpu_error"),
      .part = ItsRank,
      .fate = JobFate::kDies,
      .idles_its_gpu = true,
      .effects = [](const Fault&) { return FaultEffects{.last_xid = 31}; },
      .kernel_lines = JobGpuErrorKernelLines,
      .last_words = JobGpuErrorLastWords,
  };
}

}  // namespace walkdown::inline sim
