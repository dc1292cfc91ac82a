// One host's IOMMU refuses the peer-to-peer writes of a GPU, and its collective never ends.
#include <fmt/format.h>

#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimLine> ConfigPcieKernelLines(const SimFleet&, const Fault&) {
  std::vector<SimLine> lines;
  for (const int page : {1, 2, 3})
    lines.push_back(
        {0.01 * page, fmt::format("DMAR: [DMA Write NO_PASID] Request device [19:00.0] fault addr "
                                  "0xc813{}000 [fault reason 0x05] PTE Write access is not set",
                                  page)});
  return lines;
}

}  // namespace

FaultSpec ConfigPcieFault() {
  return {
      .cause = CauseId("config.pcie"),
      .part = ItsHost,
      .fate = JobFate::kHangs,
      .kernel_lines = ConfigPcieKernelLines,
      .flight_recorder = OneRankNeverEnters,
  };
}

}  // namespace walkdown::inline sim
