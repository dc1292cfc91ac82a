// One GPU falls off the bus. The NVSwitch then reports the link to it.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimLine> GpuLostKernelLines(const SimFleet&, const Fault& fault) {
  return {{0, XidLine(fault.slot, 79, "pid='<unknown>', name=<unknown>, GPU has fallen off the bus.")},
          {12, "nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 48 LTSSM Fault Up"}};
}

}  // namespace

FaultSpec GpuLostFault() {
  return {
      .cause = CauseId("gpu.lost"),
      .part = ItsGpu,
      .fate = JobFate::kHangs,
      .idles_its_gpu = true,
      .effects = [](const Fault&) { return FaultEffects{.gpu_broken = true, .gpu_unreadable = true}; },
      .kernel_lines = GpuLostKernelLines,
      .flight_recorder = OneRankNeverEnters,
  };
}

}  // namespace walkdown::inline sim
