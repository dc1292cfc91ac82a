// One host's NVIDIA driver is older than a library that the job loads needs.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {
namespace {

std::vector<std::string> ConfigSoftwareErrorLines(const SimIncident& incident, const Fault&, Slot slot) {
  return PythonTraceback(incident.fleet(), slot,
                         {{"/workspace/pretrain.py", 297, "train_step", "kernels = load_fused_kernels()"},
                          {"/workspace/kernels.py", 31, "load_fused_kernels", "torch.cuda.init()"}},
                         "RuntimeError: The NVIDIA driver on your system is too old (found version 11040). "
                         "Please update your GPU driver by downloading and installing a new version from the "
                         "URL: http://www.nvidia.com/Download/index.aspx");
}

}  // namespace

FaultSpec ConfigSoftwareFault() {
  return {
      .cause = CauseId("config.software"),
      .part = ItsHost,
      .fate = JobFate::kDies,
      .reach = OnItsHost,
      .error_lines = ConfigSoftwareErrorLines,
      .slurm = kExitOnException,
  };
}

}  // namespace walkdown::inline sim
