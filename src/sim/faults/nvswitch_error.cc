// An NVSwitch has a fatal error, which every GPU of its host then reports.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<SimLine> NvswitchErrorKernelLines(const SimFleet& fleet, const Fault& fault) {
  std::vector<SimLine> lines{
      {0, "nvidia-nvswitch2: SXid (PCI:0000:07:00.0): 23001, Fatal, ingress SRC-VC buffer overflow"}};
  for (const Slot slot : fleet.Slots(fault.slot.host))
    lines.push_back({0.4, XidLine(slot, 74,
                                  "pid='<unknown>', name=<unknown>, NVLink: fatal error detected on "
                                  "link 5(0x0, 0x0, 0x10000, 0x0)")});
  return lines;
}

std::optional<SimLine> NvswitchErrorLastWords(const SimIncident& incident, const Fault& fault, Slot slot) {
  if (slot.host == fault.slot.host) return NvlinkErrorLine(incident.fleet(), slot);
  return UsualEcho(incident, fault, slot);
}

}  // namespace

FaultSpec NvswitchErrorFault() {
  return {
      .cause = CauseId("nvswitch.error"),
      .part = ItsHost,
      .fate = JobFate::kDies,
      .idles_its_gpu = true,
      .kernel_lines = NvswitchErrorKernelLines,
      .last_words = NvswitchErrorLastWords,
  };
}

}  // namespace walkdown::inline sim
