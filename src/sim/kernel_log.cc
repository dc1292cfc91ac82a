#include <fmt/format.h>

#include <map>

#include "sim/fault_lines.h"
#include "sim/writers.h"

namespace walkdown::inline sim {
namespace {

using Messages = std::multimap<SimSeconds, std::string>;

std::string LinkStateLine(Slot slot, std::string_view state) {
  return fmt::format("mlx5_core 0000:{:02x}:00.0 {}: Link {}", SimFleet::NicBus(slot), SimFleet::Netdev(slot),
                     state);
}

void AddKernelLines(const SimFleet& fleet, const Fault& fault, int host, Messages& log) {
  const FaultSpec& spec = *fault.spec;
  const auto add = [&](const SimLine& line) { log.emplace(fault.onset + line.after, line.text); };
  if (spec.kernel_echo != nullptr && host < fleet.job_hosts()) {
    for (const Slot slot : fleet.Slots(host)) {
      if (const std::optional<SimLine> line = spec.kernel_echo(fault, slot)) add(*line);
    }
  }
  if (spec.kernel_lines != nullptr && host == fault.slot.host) {
    for (const SimLine& line : spec.kernel_lines(fleet, fault)) add(line);
  }
}

// Operators save the log in whichever form comes to hand.
std::string Prefix(const SimIncident& incident, int host, SimSeconds time) {
  const Time wall = incident.HostTime(host, time);
  const Time local = incident.LocalTime(host, time);
  std::string uptime = fmt::format("[{:12.6f}] ", time - incident.boot());
  switch ((incident.scenario().seed + static_cast<std::uint64_t>(host)) % 4) {
    case 0: return FormatTime("[%a %b %e %H:%M:%S %Y] ", local);
    case 1:
      return fmt::format("{},{}+00:00 ", FormatTime("%Y-%m-%dT%H:%M:%S", wall), FormatTime("%E6f", wall));
    case 2:
      return fmt::format("{} {} kernel: {}", FormatTime("%b %e %H:%M:%S", local), incident.fleet().Host(host),
                         uptime);
    default: return uptime;
  }
}

}  // namespace

void TellKernelLog(const SimIncident& incident, int host, const Tell& tell) {
  const SimSeconds boot = incident.boot();
  const LookAlikes& odd = incident.look_alikes();
  Messages log{{boot, "Linux version 5.15.0-1063-nvidia (buildd@builder) #64-Ubuntu SMP"}};
  for (const Slot slot : incident.fleet().Slots(host)) {
    log.emplace(boot + 30, LinkStateLine(slot, "down"));
    log.emplace(boot + 41, LinkStateLine(slot, "up"));
    for (const auto& [from, to] : incident.Outages(slot)) {
      log.emplace(from, LinkStateLine(slot, "down"));
      if (to < incident.length()) log.emplace(to, LinkStateLine(slot, "up"));
    }
    if (slot == odd.old_xid)
      log.emplace(-3 * 86400,
                  XidLine(slot, 13,
                          "pid='<unknown>', name=<unknown>, Graphics SM Warp Exception on (GPC 2, "
                          "TPC 4, SM 1): Out Of Range Address"));
    if (slot == odd.routine_remap)
      log.emplace(incident.length() / 3,
                  XidLine(slot, 63,
                          "pid='<unknown>', name=<unknown>, Row Remapper: New row marked "
                          "for remapping, reset gpu to activate."));
  }
  for (const Fault& fault : incident.faults()) AddKernelLines(incident.fleet(), fault, host, log);
  for (const auto& [time, message] : log) {
    if (incident.HostIsUp(host, time)) tell(time, Prefix(incident, host, time) + message + "\n");
  }
}

std::string KernelLog(const SimIncident& incident, int host) {
  std::string text;
  TellKernelLog(incident, host, [&](SimSeconds, std::string_view lines) { text += lines; });
  return text;
}

}  // namespace walkdown::inline sim
