// One GPU overheats and lowers its clock.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

FaultEffects GpuThermalEffects(const Fault& fault) {
  return {.gpu_clock_share = 1 / BusyFactor(fault),
          .gpu_throttle_reasons = 0x20,  // Software thermal slowdown.
          .gpu_celsius = 88,
          .gpu_busy_factor = BusyFactor(fault)};
}

}  // namespace

FaultSpec GpuThermalFault() {
  return {
      .cause = CauseId("gpu.thermal"),
      .part = ItsGpu,
      .precedence = 2,
      .delay = FaultDelay{DelayStage::kCompute, InItsSlot},
      .varies = true,
      .harmless = HarmlessForm{.on_neighbour = true},
      .effects = GpuThermalEffects,
  };
}

}  // namespace walkdown::inline sim
