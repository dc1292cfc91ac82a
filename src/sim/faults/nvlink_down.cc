// One NVLink has a fatal error.
#include <fmt/format.h>

#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimLine> NvlinkDownKernelLines(const SimFleet&, const Fault& fault) {
  return {{0, XidLine(fault.slot, 149,
                      fmt::format("NETIR_LINK_EVT Fatal XC0 i0 Link {:02} (0x002001c6 0x00000000 0x00000000 "
                                  "0x00000000 0x00000000 0x00000000)",
                                  fault.nvlink))}};
}

// The NVLink domain spans the job, so every other GPU sees its requests time out.
std::optional<SimLine> NvlinkDownKernelEcho(const Fault& fault, Slot slot) {
  if (slot == fault.slot) return std::nullopt;
  return SimLine{-0.2, XidLine(slot, 145,
                               "RLW_SRC_TRACK Nonfatal XC1 i0 Link 02 (0x040000e2 0x00000004 0x00000000 "
                               "0x00000000 0x00000000 0x00000000)")};
}

std::optional<SimLine> NvlinkDownLastWords(const SimIncident& incident, const Fault&, Slot slot) {
  return NvlinkErrorLine(incident.fleet(), slot);
}

}  // namespace

FaultSpec NvlinkDownFault() {
  return {
      .cause = CauseId("nvlink.down"),
      .part = ItsNvlink,
      .fate = JobFate::kDies,
      .idles_its_gpu = true,
      .effects =
          [](const Fault&) { return FaultEffects{.last_xid = 149, .gpu_broken = true, .nvlink_down = true}; },
      .kernel_lines = NvlinkDownKernelLines,
      .kernel_echo = NvlinkDownKernelEcho,
      .last_words = NvlinkDownLastWords,
  };
}

}  // namespace walkdown::inline sim
