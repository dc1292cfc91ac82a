// One GPU's GSP firmware stops answering the driver.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimLine> GpuDriverKernelLines(const SimFleet& fleet, const Fault& fault) {
  return {{6, XidLineOfRank(fleet, fault.slot, 119,
                            "Timeout after 6s of waiting for RPC response from GPU0 GSP!")}};
}

}  // namespace

FaultSpec GpuDriverFault() {
  return {
      .cause = CauseId("gpu.driver"),
      .part = ItsGpu,
      .fate = JobFate::kHangs,
      .idles_its_gpu = true,
      .effects = [](const Fault&) { return FaultEffects{.last_xid = 119, .gpu_broken = true}; },
      .kernel_lines = GpuDriverKernelLines,
      .flight_recorder = OneRankNeverEnters,
  };
}

}  // namespace walkdown::inline sim
