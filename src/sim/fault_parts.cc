#include "sim/fault_parts.h"

#include <fmt/format.h>

namespace walkdown::inline sim {

FaultPart ItsGpu(const SimIncident& incident, const Fault& fault) {
  return {"gpu/" + incident.fleet().Uuid(fault.slot), true};
}

FaultPart ItsNvlink(const SimIncident& incident, const Fault& fault) {
  return {fmt::format("nvlink/{}/{}", incident.fleet().Uuid(fault.slot), fault.nvlink), true};
}

FaultPart ItsHost(const SimIncident& incident, const Fault& fault) {
  return {"host/" + incident.fleet().Host(fault.slot.host), true};
}

FaultPart ItsNic(const SimIncident& incident, const Fault& fault) {
  const SimFleet& fleet = incident.fleet();
  return {fmt::format("nic/{}/{}", fleet.Host(fault.slot.host), fleet.Nic(fault.slot)), true};
}

FaultPart ItsLink(const SimIncident& incident, const Fault& fault) {
  const SimFleet& fleet = incident.fleet();
  const SwitchPort port = incident.CabledPort(fault.slot);
  return {fmt::format("link/{}:{}~{}:{}", fleet.Switch(port.device), SimFleet::PortName(port),
                      fleet.Host(fault.slot.host), fleet.Nic(fault.slot)),
          true};
}

FaultPart ItsLeaf(const SimIncident& incident, const Fault& fault) {
  return {"switch/" + incident.fleet().Switch(incident.fleet().LeafOf(fault.slot.host)), false};
}

FaultPart ItsOverloadedPort(const SimIncident& incident, const Fault& fault) {
  const SwitchPort port = fault.spec->overloaded_port(incident, fault);
  return {fmt::format("port/{}/{}", incident.fleet().Switch(port.device), SimFleet::PortName(port)), false};
}

FaultPart ItsRank(const SimIncident& incident, const Fault& fault) {
  return {fmt::format("rank/{}/{}", incident.scenario().job_id, incident.fleet().Rank(fault.slot)), true};
}

FaultPart ItsJob(const SimIncident& incident, const Fault&) {
  return {fmt::format("job/{}", incident.scenario().job_id), false};
}

}  // namespace walkdown::inline sim
