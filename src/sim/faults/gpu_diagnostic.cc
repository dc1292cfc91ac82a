// One GPU misses a target of DCGM's diagnostic by far. The job does not notice.
#include <fmt/format.h>

#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::optional<SimOutput> GpuDiagnosticOutput(const SimFleet& fleet, const Fault& fault, int host) {
  if (host != fault.slot.host) return std::nullopt;
  const auto row = [](std::string_view test, std::string_view result) {
    return fmt::format("| {:<26}| {:<47}|\n", test, result);
  };
  const std::string rule = fmt::format("+{:-<27}+{:-<48}+\n", "", "");
  std::string text = "Successfully ran diagnostic for group.\n" + rule + row("Diagnostic", "Result") + rule;
  text += row("sm_stress", "Fail");
  for (const Slot slot : fleet.Slots(host))
    text += row("", fmt::format("GPU{}: {}", slot.gpu, slot == fault.slot ? "Fail" : "Pass"));
  return SimOutput{"dcgmi-diag.txt", "dcgmi diag -r 3", text + rule};
}

}  // namespace

FaultSpec GpuDiagnosticFault() {
  return {
      .cause = CauseId("gpu.diagnostic"),
      .part = ItsGpu,
      .standing = true,
      .harms_job = false,
      .tool_output = GpuDiagnosticOutput,
  };
}

}  // namespace walkdown::inline sim
