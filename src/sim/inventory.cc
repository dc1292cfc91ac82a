// The output of the commands that an operator runs on each host and switch, the cabling plan, and scontrol.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/host_list.h"
#include "base/text.h"
#include "sim/random.h"
#include "sim/writers.h"

namespace walkdown::inline sim {
namespace {

constexpr std::string_view kModel = "NVIDIA H100 80GB HBM3";

std::string GpuList(const SimFleet& fleet, int host) {
  std::string text = "index, uuid, pci.bus_id, name\n";
  for (const Slot slot : fleet.Slots(host))
    text += fmt::format("{}, {}, 00000000:{:02X}:00.0, {}\n", slot.gpu, fleet.Uuid(slot),
                        SimFleet::GpuBus(slot), kModel);
  return text;
}

std::string Topology(const SimFleet& fleet, int host) {
  const std::vector<Slot> slots = fleet.Slots(host);
  std::string text = "\t\x1b[4m";
  for (const std::string_view kind : {"GPU", "NIC"}) {
    for (const Slot slot : slots) text += fmt::format("{}{}\t", kind, slot.gpu);
  }
  text += "CPU Affinity\tNUMA Affinity\x1b[0m\n";
  for (const Slot slot : slots) {
    text += fmt::format("GPU{}", slot.gpu);
    for (const Slot other : slots) text += other == slot ? "\t X " : "\tNV18";
    for (int nic = 0; nic < fleet.gpus(); ++nic) text += nic == fleet.NicNumber(slot) ? "\tPIX" : "\tSYS";
    text += "\t0-55\t0\n";
  }
  text += "\nNIC Legend:\n\n";
  for (int nic = 0; nic < fleet.gpus(); ++nic) text += fmt::format("  NIC{0}: mlx5_{0}\n", nic);
  return text;
}

std::string NvlinkErrors(const SimIncident& incident, int host) {
  std::string text;
  for (const Slot slot : incident.fleet().Slots(host)) {
    text += fmt::format("GPU {}: {} (UUID: {})\n", slot.gpu, kModel, incident.fleet().Uuid(slot));
    const Fault* const fault = incident.FaultWith(&FaultEffects::nvlink_replays_per_second);
    for (int link = 0; link < 18; ++link) {
      double replays = link == 3 && slot == incident.look_alikes().old_counts ? kOldReplays : 0;
      for (int second = 0; fault != nullptr && link == fault->nvlink && second < incident.length(); ++second)
        replays += NvlinkReplaysPerSecond(incident, slot, second);
      text += fmt::format(
          "\t Link {0}: Replay Errors: {1:.0f}\n\t Link {0}: Recovery Errors: 0\n\t Link {0}: CRC Errors: "
          "0\n\t\n",
          link, replays);
    }
  }
  return text;
}

std::string RdmaDevices(const SimFleet& fleet, int host) {
  std::string text;
  for (const Slot slot : fleet.Slots(host)) {
    text += fmt::format(
        "0000:{:02x}:00.0 {} (MT4129 - MCX75310AAS-NEAT) NVIDIA ConnectX-7 fw 28.39.1002 port 1 (ACTIVE) ==> "
        "{} (Up)\n",
        SimFleet::NicBus(slot), fleet.Nic(slot), SimFleet::Netdev(slot));
  }
  return text;
}

std::string Gids(const SimFleet& fleet, int host) {
  std::string text =
      "DEV\tPORT\tINDEX\tGID\t\t\t\t\tIPv4  \t\tVER\tDEV\n---\t----\t-----\t---\t\t\t\t\t------------  "
      "\t---\t---\n";
  for (const Slot slot : fleet.Slots(host)) {
    const std::uint32_t address = SimFleet::NicAddress(slot);
    text += fmt::format("{}\t1\t3\t0000:0000:0000:0000:0000:ffff:{:04x}:{:04x}\t{}  \tv2\t{}\n",
                        fleet.Nic(slot), address >> 16U, address & 0xffffU, SimFleet::NicAddressText(slot),
                        SimFleet::Netdev(slot));
  }
  return text + fmt::format("n_gids_found={}\n", fleet.gpus());
}

std::string Optic(const SimIncident& incident, Slot slot, Random& random) {
  const auto row = [](const std::string& key, double dbm) {
    return fmt::format("\t{:<42}: {:.4f} mW / {:.2f} dBm\n", key, std::pow(10, dbm / 10), dbm);
  };
  const double fade_db = incident.Effect(&FaultEffects::optic_fade_db, slot, incident.length()).value_or(0);
  std::string text =
      "\tIdentifier                                : 0x1e (QSFP+ or later with Common Management Interface "
      "Specification (CMIS))\n";
  for (int lane = 1; lane <= 4; ++lane) {
    text += row(fmt::format("Transmit avg optical power (Channel {})", lane),
                random.Between(0, 2) - (lane == 3 ? fade_db : 0));
    text += row(fmt::format("Rcvr signal avg optical power (Channel {})", lane), random.Between(-1, 1.5));
  }
  return text + row("Laser output power low warning threshold", -3.9) +
         row("Laser rx power low warning threshold", -5.9);
}

// DSCP 26, which the job uses, has the lossless priority.
std::string QosOfNic() {
  std::string text = "DCBX mode: OS controlled\nPriority trust state: dscp\ndscp2prio mapping:\n";
  std::string queues;
  for (int priority = 0; priority < 8; ++priority) {
    text += fmt::format("\tprio:{} dscp:", priority);
    for (int low = 7; low >= 0; --low) text += fmt::format("{:02},", 8 * priority + low);
    text += '\n';
    queues += fmt::format("tc: {0} ratelimit: unlimited, tsa: vendor\n\t priority:  {0}\n", priority);
  }
  return text +
         "PFC configuration:\n\tpriority    0   1   2   3   4   5   6   7\n\tenabled     0   0   0   1   0   "
         "0   0   0\n" +
         queues;
}

std::string Neighbour(const std::string& local, const std::string& device, const std::string& port) {
  return fmt::format(
      R"(    {{"{0}": {{"via": "LLDP", "age": "0 day, 06:12:40", "chassis": {{"{1}": {{"id": {{"type": "local", "value": "{1}"}}}}}}, )"
      R"("port": {{"id": {{"type": "ifname", "value": "{2}"}}}}}}}})",
      local, device, port);
}

// Every cable, as LLDP shows it from each end and as the plan has it.
struct Wiring {
  std::map<std::string, std::vector<std::string>> neighbours;
  std::string plan = "graph fabric {\n";

  explicit Wiring(const SimIncident& incident) {
    const SimFleet& fleet = incident.fleet();
    const auto add = [&](SwitchPort found, SwitchPort planned, const std::string& device,
                         const std::string& port) {
      neighbours[fleet.Switch(found.device)].push_back(Neighbour(SimFleet::PortName(found), device, port));
      neighbours[device].push_back(Neighbour(port, fleet.Switch(found.device), SimFleet::PortName(found)));
      plan += fmt::format("  \"{}\":\"{}\" -- \"{}\":\"{}\";\n", fleet.Switch(planned.device),
                          SimFleet::PortName(planned), device, port);
    };
    for (int host = 0; host < fleet.wired_hosts(); ++host) {
      for (const Slot slot : fleet.Slots(host))
        add(incident.CabledPort(slot), fleet.PortOf(slot), fleet.Host(host), SimFleet::Netdev(slot));
    }
    for (int leaf = 0; leaf < fleet.leaves(); ++leaf) {
      for (int index = 0; index < fleet.gpus(); ++index) {
        const SwitchPort spine = fleet.SpineEnd(leaf, index);
        add(fleet.Uplink(leaf, index), fleet.Uplink(leaf, index), fleet.Switch(spine.device),
            SimFleet::PortName(spine));
      }
    }
    plan += "}\n";
  }

  std::string Lldp(const std::string& device) const {
    return fmt::format("{{\"lldp\": {{\"interface\": [\n{}\n]}}}}\n", Join(neighbours.at(device), ",\n"));
  }
};

}  // namespace

std::string JobRecord(const SimIncident& incident, std::optional<SimSeconds> end) {
  const SimFleet& fleet = incident.fleet();
  std::vector<std::string> hosts(static_cast<std::size_t>(fleet.job_hosts()));
  std::ranges::generate(hosts, [&, host = 0]() mutable { return fleet.Host(host++); });
  const std::string_view ended =
      incident.fatal() == nullptr ? "COMPLETED" : incident.fatal()->spec->slurm.job_state;
  const auto when = [&](SimSeconds time) {
    return FormatTime("%Y-%m-%dT%H:%M:%S", incident.TrueTime(time) + incident.scenario().site.utc_offset);
  };
  return fmt::format(
      "JobId={0} JobName=pretrain\n   JobState={1} Dependency=(null)\n   StartTime={2} EndTime={3} "
      "Deadline=N/A\n   NodeList={4}\n   NumNodes={5} NumTasks={6}\n"
      "     Nodes={4} CPU_IDs=0-111 Mem=0 GRES=gpu:{7}(IDX:0-{8})\n",
      incident.scenario().job_id, end ? ended : "RUNNING", when(SimIncident::kJobStart),
      when(end.value_or(14 * 86400)), CompressHostList(hosts), hosts.size(), fleet.ranks(), fleet.gpus(),
      fleet.gpus() - 1);
}

void WriteInventory(const SimIncident& incident, const AppendToFile& append) {
  const SimFleet& fleet = incident.fleet();
  const Wiring wiring(incident);
  Random random(incident.scenario().seed, 2);
  const auto save = [&](const std::string& device, std::string_view file, std::string_view command,
                        const std::string& output) {
    if (incident.scenario().transcripts) {
      append(device + ".txt", fmt::format("root@{}:~# {}\n{}", device, command, output));
    } else {
      append(fmt::format("{}/{}", device, file), output);
    }
  };
  for (int host = 0; host < fleet.wired_hosts(); ++host) {
    const bool watched = host < fleet.hosts();
    const std::string name = fleet.Host(host);
    save(name, "gpus.csv", "nvidia-smi --query-gpu=index,uuid,pci.bus_id,name --format=csv",
         GpuList(fleet, host));
    save(name, "topo.txt", "nvidia-smi topo -m", Topology(fleet, host));
    if (watched) save(name, "nvlink.txt", "nvidia-smi nvlink -e", NvlinkErrors(incident, host));
    save(name, "ibdev2netdev.txt", "ibdev2netdev -v", RdmaDevices(fleet, host));
    save(name, "gids.txt", "show_gids", Gids(fleet, host));
    save(name, "lldp.json", "lldpctl -f json", wiring.Lldp(name));
    if (!watched) continue;
    for (const Slot slot : fleet.Slots(host))
      save(name, fmt::format("optic-{}.txt", SimFleet::Netdev(slot)), "ethtool -m " + SimFleet::Netdev(slot),
           Optic(incident, slot, random));
    for (const Slot slot : fleet.Slots(host))
      save(name, fmt::format("qos-{}.txt", SimFleet::Netdev(slot)), "mlnx_qos -i " + SimFleet::Netdev(slot),
           QosOfNic());
    save(name, "dmesg.txt", "dmesg", KernelLog(incident, host));
    for (const Fault& fault : incident.faults()) {
      if (fault.spec->tool_output == nullptr) continue;
      if (const std::optional<SimOutput> output = fault.spec->tool_output(fleet, fault, host))
        save(name, output->file, output->command, output->text);
    }
  }
  for (int device = 0; device < fleet.switches(); ++device)
    save(fleet.Switch(device), "lldp.json", "lldpctl -f json", wiring.Lldp(fleet.Switch(device)));
  append("topology.dot", wiring.plan);
  if (incident.scenario().site.kubernetes) {
    append("pods.json", PodList(incident));
    return;
  }
  if (incident.IsNeighbour(fleet.job_hosts()))
    append("job.txt", fmt::format("JobId={} JobName=finetune\n   JobState=RUNNING\n   StartTime={} "
                                  "EndTime=Unknown\n   NodeList={}\n\n",
                                  incident.scenario().job_id - 1,
                                  FormatTime("%Y-%m-%dT%H:%M:%S", incident.LocalTime(0, -7200)),
                                  fleet.Host(fleet.job_hosts())));
  append("job.txt",
         JobRecord(incident,
                   incident.fate() == JobFate::kRunsOn ? std::nullopt : std::optional(incident.exit())));
}

}  // namespace walkdown::inline sim
