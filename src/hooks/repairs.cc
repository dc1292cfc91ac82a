#include "hooks/repairs.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "base/disk.h"
#include "base/text.h"
#include "check/kernel_messages.h"
#include "collect/collector.h"
#include "collect/gpu/reset_notice.h"
#include "formats/fabric/pasted_line.h"

namespace walkdown::inline hooks {
namespace {

// An idle agent looks every 30 s.
constexpr Duration kTimeForOthersToLetGo = 90s;
constexpr Duration kResetDeadline = 3min;

// From a container, the host's own programs are used.
std::vector<std::string> ResetCommand(const HostFs& fs, const std::string& gpu) {
  const bool is_amd = fs.Exists("sys/module/amdgpu") && !fs.Exists("proc/driver/nvidia");
  std::vector<std::string> command =
      is_amd ? std::vector<std::string>{"amd-smi", "reset", "--gpureset", "--gpu", gpu}
             : std::vector<std::string>{"nvidia-smi", "--gpu-reset", "--id=" + gpu};
  // NVIDIA's GPU Operator keeps the driver's programs there.
  if (!IsInstalled(command.front()) && fs.Path("") != "/")
    command.insert(command.begin(),
                   {"chroot", fs.Path(fs.Exists("run/nvidia/driver/usr") ? "run/nvidia/driver" : "")});
  return command;
}

Result<void> OutcomeOf(const CommandResult& ran) {
  if (ran.probe.status == ProbeStatus::kOk) return {};
  const std::string said = Excerpt(SingleSpaced(ran.output + " " + ran.errors), 300);
  return Failure(ErrorKind::kUnavailable,
                 fmt::format("`{}` {}", ran.probe.command,
                             ran.exit_status && !said.empty() ? "failed: " + said : ran.probe.detail));
}

}  // namespace

Result<void> ResetGpu(const std::string& root, const std::string& gpu) {
  const auto plain = [](char c) { return IsAlphanumeric(c) || c == '-' || c == ':' || c == '.'; };
  if (gpu.empty() || !IsAlphanumeric(gpu.front()) || !std::ranges::all_of(gpu, plain))
    return Failure(ErrorKind::kUsage, "expected a GPU's UUID, PCI address or index", "--gpu");
  const HostFs fs(root);
  TRY(MakeFolder(fs.Path(kRunFolder)));
  TRY(WriteDurably(fs.Path(kRunFolder), kResetNotice, ""));
  const Duration until = SteadyTime() + kTimeForOthersToLetGo;
  CommandResult ran = RunCommand(ResetCommand(fs, gpu), kResetDeadline);
  while (Lower(ran.output + ran.errors).contains("in use by") && SteadyTime() < until) {
    std::this_thread::sleep_for(2s);
    ran = RunCommand(ResetCommand(fs, gpu), kResetDeadline);
  }
  Remove(fs.Path(kRunFolder) + "/" + kResetNotice);
  TRY(OutcomeOf(ran));
  const std::optional<std::int64_t> last = LastKernelMessage(root);
  return last ? MarkRepaired(root, *last) : Result<void>();
}

Result<void> RebootNode(const std::string& root, const std::string& boot) {
  HostFs fs(root);
  if (!boot.empty() && boot != fs.Text("proc/sys/kernel/random/boot_id")) return {};
  std::vector<std::string> command{"systemctl", "reboot"};
  if (fs.Path("") != "/") command.insert(command.begin(), {"nsenter", "--mount=" + fs.Path("proc/1/ns/mnt")});
  return OutcomeOf(RunCommand(command, 1min));
}

}  // namespace walkdown::inline hooks
