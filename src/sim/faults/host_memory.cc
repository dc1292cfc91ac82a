// A DIMM returns a multi-bit error, and the kernel kills the rank that read it.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimLine> HostMemoryKernelLines(const SimFleet&, const Fault&) {
  return {{0,
           "EDAC MC2: 1 UE memory read error on CPU_SrcID#1_MC#0_Chan#1_DIMM#0 (channel:1 slot:0 "
           "page:0x276aeb0)"},
          {0.1, "Memory failure: 0x276aeb0: Sending SIGBUS to python due to hardware memory corruption"}};
}

}  // namespace

FaultSpec HostMemoryFault() {
  return {
      .cause = CauseId("host.memory"),
      .part = ItsHost,
      .fate = JobFate::kDies,
      .kernel_lines = HostMemoryKernelLines,
      .slurm = {.exit_at_fault = "Bus error", .exit_of_others = "Terminated"},
  };
}

}  // namespace walkdown::inline sim
