#include "sim/agent_labels.h"

#include <fmt/format.h>

namespace walkdown::inline sim {

Target AgentLabels::Host(int host) const {
  return {.labels = {{"hostname", fleet_.Host(host)}},
          .answers = [*this, host](SimSeconds time) { return incident_.HostIsUp(host, time); }};
}

Target AgentLabels::Gpu(Slot slot) const {
  return Host(slot.host).With({{"gpu", std::to_string(slot.gpu)},
                               {"gpu_uuid", fleet_.Uuid(slot)},
                               {"pci_bus_id", fmt::format("0000:{:02x}:00.0", SimFleet::GpuBus(slot))}});
}

Target AgentLabels::Nic(Slot slot) const {
  const SwitchPort port = incident_.CabledPort(slot);
  return Host(slot.host).With({{"ibdev", fleet_.Nic(slot)},
                               {"netdev", SimFleet::Netdev(slot)},
                               {"switch", fleet_.Switch(port.device)},
                               {"port", SimFleet::PortName(port)}});
}

bool AgentLabels::Works(Slot slot, SimSeconds time) const {
  if (slot.host == fleet_.job_hosts()) return IsTest(slot);
  return time >= SimIncident::kJobStart && time <= incident_.exit() && incident_.HostIsUp(slot.host, time);
}

Target AgentLabels::Working(const Target& target, Slot slot) const {
  const int job = incident_.scenario().job_id;
  Target working;
  if (slot.host == fleet_.job_hosts()) {
    working = target.With({{"namespace", "ci"},
                           {"pod", "p2p-test-0"},
                           {"ci_job_id", "88231"},
                           {"test_run_id", "nightly-412"},
                           {"branch", "main"}});
  } else if (incident_.scenario().serving) {
    working =
        target.With({{"namespace", "serving"}, {"pod", fmt::format("chat{}-server-{}", job, slot.host)}});
  } else {
    working = target.With({{"slurm_job_id", std::to_string(job)},
                           {"ci_job_id", fmt::format("run-{}", job)},
                           {"rank", std::to_string(fleet_.Rank(slot))}});
  }
  working.answers = [*this, slot](SimSeconds time) { return Works(slot, time); };
  return working;
}

}  // namespace walkdown::inline sim
