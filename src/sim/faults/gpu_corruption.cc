// One GPU computes wrong results, and the loss becomes nan. gpu-burn, run afterwards, singles it out.
#include <fmt/format.h>

#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::optional<SimOutput> GpuCorruptionOutput(const SimFleet& fleet, const Fault& fault, int host) {
  if (host != fault.slot.host) return std::nullopt;
  std::string text = fmt::format("Tested {} GPUs:\n", fleet.gpus());
  for (const Slot slot : fleet.Slots(host))
    text += fmt::format("\tGPU {}: {}\n", slot.gpu, slot == fault.slot ? "FAULTY" : "OK");
  return SimOutput{"gpu-burn.txt", "gpu_burn 60", text};
}

}  // namespace

FaultSpec GpuCorruptionFault() {
  return {
      .cause = CauseId("gpu.corruption"),
      .part = ItsGpu,
      .effects = [](const Fault&) { return FaultEffects{.loss_is_nan = true}; },
      .tool_output = GpuCorruptionOutput,
  };
}

}  // namespace walkdown::inline sim
