#include <fmt/format.h>

#include <map>

#include "sim/writers.h"

namespace walkdown {
namespace {

using Messages = std::multimap<SimSeconds, std::string>;

std::string Xid(Slot slot, int code, std::string_view rest) {
  return fmt::format("NVRM: Xid (PCI:0000:{:02x}:00): {}, {}", SimFleet::GpuBus(slot), code, rest);
}

std::string LinkStateLine(Slot slot, std::string_view state) {
  return fmt::format("mlx5_core 0000:{:02x}:00.0 {}: Link {}", SimFleet::NicBus(slot), SimFleet::Netdev(slot),
                     state);
}

void AddFatalFault(const SimIncident& incident, const Fault& fault, int host, Messages& log) {
  const SimFleet& fleet = incident.fleet();
  const Slot slot = fault.slot;
  const std::string process = fmt::format("pid={}, name=python, ", fleet.Pid(slot));
  const auto add = [&](SimSeconds after, std::string text) {
    log.emplace(fault.onset + after, std::move(text));
  };
  // The NVLink domain spans the job, so every other GPU sees its requests time out.
  for (const Slot other : fault.cause == Cause::kNvlinkDown && host < fleet.job_hosts()
                              ? fleet.Slots(host)
                              : std::vector<Slot>()) {
    if (other != slot)
      add(-0.2, Xid(other, 145,
                    "RLW_SRC_TRACK Nonfatal XC1 i0 Link 02 (0x040000e2 0x00000004 0x00000000 0x00000000 "
                    "0x00000000 0x00000000)"));
  }
  if (slot.host != host) return;
  switch (fault.cause) {
    case Cause::kGpuMemory:
      add(0, Xid(slot, 48,
                 "pid='<unknown>', name=<unknown>, An uncorrectable double bit error (DBE) has been detected "
                 "on GPU in the framebuffer"));
      add(0.03, Xid(slot, 94, process + "Ch 00000008"));
      break;
    case Cause::kGpuLost:
      add(0, Xid(slot, 79, "pid='<unknown>', name=<unknown>, GPU has fallen off the bus."));
      add(12, "nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 48 LTSSM Fault Up");
      break;
    case Cause::kGpuDriver:
      add(6, Xid(slot, 119, process + "Timeout after 6s of waiting for RPC response from GPU0 GSP!"));
      break;
    case Cause::kNvlinkDown:
      add(0, Xid(slot, 149,
                 fmt::format("NETIR_LINK_EVT Fatal XC0 i0 Link {:02} (0x002001c6 0x00000000 0x00000000 "
                             "0x00000000 0x00000000 0x00000000)",
                             fault.nvlink)));
      break;
    case Cause::kNvswitchError:
      add(0, "nvidia-nvswitch2: SXid (PCI:0000:07:00.0): 23001, Fatal, ingress SRC-VC buffer overflow");
      for (const Slot other : fleet.Slots(host))
        add(0.4, Xid(other, 74,
                     "pid='<unknown>', name=<unknown>, NVLink: fatal error detected on link 5(0x0, 0x0, "
                     "0x10000, 0x0)"));
      break;
    case Cause::kHostOom:
      add(0,
          fmt::format("Out of memory: Killed process {} (python) total-vm:912345672kB, anon-rss:701234560kB",
                      fleet.Pid(slot)));
      break;
    case Cause::kJobGpuError:
      add(0,
          Xid(slot, 31,
              process + "Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS faulted @ 0x7f3a_c4000000"));
      break;
    default: break;
  }
}

// Operators save the log in whichever form comes to hand.
std::string Prefix(const SimIncident& incident, int host, SimSeconds time) {
  const Time wall = incident.HostTime(host, time);
  std::string uptime = fmt::format("[{:12.6f}] ", time + SimIncident::kUptimeAtStart);
  switch ((incident.scenario().seed + static_cast<std::uint64_t>(host)) % 4) {
    case 0: return FormatTime("[%a %b %e %H:%M:%S %Y] ", wall);
    case 1:
      return fmt::format("{},{}+00:00 ", FormatTime("%Y-%m-%dT%H:%M:%S", wall), FormatTime("%E6f", wall));
    case 2:
      return fmt::format("{} {} kernel: {}", FormatTime("%b %e %H:%M:%S", wall), incident.fleet().Host(host),
                         uptime);
    default: return uptime;
  }
}

}  // namespace

void TellKernelLog(const SimIncident& incident, int host, const Tell& tell) {
  constexpr SimSeconds kBoot = -SimIncident::kUptimeAtStart;
  const LookAlikes& odd = incident.look_alikes();
  Messages log{{kBoot, "Linux version 5.15.0-1063-nvidia (buildd@builder) #64-Ubuntu SMP"}};
  for (const Slot slot : incident.fleet().Slots(host)) {
    log.emplace(kBoot + 30, LinkStateLine(slot, "down"));
    log.emplace(kBoot + 41, LinkStateLine(slot, "up"));
    for (const auto& [from, to] : incident.Outages(slot)) {
      log.emplace(from, LinkStateLine(slot, "down"));
      if (to < incident.length()) log.emplace(to, LinkStateLine(slot, "up"));
    }
    if (slot == odd.old_xid)
      log.emplace(-3 * 86400, Xid(slot, 13,
                                  "pid='<unknown>', name=<unknown>, Graphics SM Warp Exception on (GPC 2, "
                                  "TPC 4, SM 1): Out Of Range Address"));
    if (slot == odd.routine_remap)
      log.emplace(incident.length() / 3, Xid(slot, 63,
                                             "pid='<unknown>', name=<unknown>, Row Remapper: New row marked "
                                             "for remapping, reset gpu to activate."));
  }
  if (const Fault* const fault = incident.fatal()) AddFatalFault(incident, *fault, host, log);
  for (const auto& [time, message] : log) tell(time, Prefix(incident, host, time) + message + "\n");
}

std::string KernelLog(const SimIncident& incident, int host) {
  std::string text;
  TellKernelLog(incident, host, [&](SimSeconds, std::string_view lines) { text += lines; });
  return text;
}

}  // namespace walkdown
