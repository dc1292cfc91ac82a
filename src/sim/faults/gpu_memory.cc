// A double-bit error in one GPU's memory.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimLine> GpuMemoryKernelLines(const SimFleet& fleet, const Fault& fault) {
  return {{0, XidLine(fault.slot, 48,
                      "pid='<unknown>', name=<unknown>, An uncorrectable double bit error (DBE) has been "
                      "detected on GPU in the framebuffer")},
          {0.03, XidLineOfRank(fleet, fault.slot, 94, "Ch 00000008")}};
}

}  // namespace

FaultSpec GpuMemoryFault() {
  return {
      .cause = CauseId("gpu.memory"),
      .part = ItsGpu,
      .fate = JobFate::kHangs,
      .idles_its_gpu = true,
      .effects =
          [](const Fault&) {
            return FaultEffects{.last_xid = 94,
                                .double_bit_errors = 1,
                                .corrected_errors_per_second = 0.5,
                                .gpu_broken = true};
          },
      .kernel_lines = GpuMemoryKernelLines,
      .flight_recorder = OneRankNeverEnters,
  };
}

}  // namespace walkdown::inline sim
