// A host's power brake lowers the clocks of all its GPUs, which stay cool.
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

FaultEffects GpuPowerEffects(const Fault& fault) {
  return {.gpu_clock_share = 1 / BusyFactor(fault),
          .gpu_throttle_reasons = 0x88,  // Hardware slowdown, by the power brake.
          .gpu_busy_factor = BusyFactor(fault)};
}

}  // namespace

FaultSpec GpuPowerFault() {
  return {
      .cause = CauseId("gpu.power"),
      .part = ItsHost,
      .precedence = 1,
      .delay = FaultDelay{DelayStage::kCompute, OnItsHost},
      .varies = true,
      .reach = OnItsHost,
      .effects = GpuPowerEffects,
  };
}

}  // namespace walkdown::inline sim
