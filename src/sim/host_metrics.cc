// dcgm-exporter's and node_exporter's view of a host.
#include <fmt/format.h>

#include <cmath>

#include "sim/exporters.h"
#include "sim/writers.h"

namespace walkdown::inline sim {
namespace {

constexpr double kBoostMhz = 1965;
constexpr double kIdleMhz = 345;
// The most that an H100 sends over its NVLinks.
constexpr double kFullNvlinkMegabytes = 395000;
// What a collective keeps busy while it waits.
constexpr double kWaitingSmShare = 0.12;

struct GpuState {
  double mhz = kIdleMhz;
  double utilisation = 0;
  double tensor = 0;
  double watts = 70;
  double celsius = 31;
  double reasons = 0x1;
  double nvlink_megabytes = 0;  // Sent and received.
};

GpuState StateOf(const SimIncident& incident, Slot slot, SimSeconds time) {
  const SimFleet& fleet = incident.fleet();
  const bool neighbour = incident.IsNeighbour(slot.host);
  if (!neighbour &&
      (slot.host == fleet.job_hosts() || time < SimIncident::kJobStart || time > incident.exit()))
    return {};
  const double pace = neighbour ? 1 : incident.Pace(time);
  if (pace == 0 && incident.scenario().serving) return {.mhz = 1980, .watts = 110, .celsius = 36};
  if (pace == 0) {
    const Fault* const fatal = incident.fatal();
    const bool spins = fatal == nullptr || !fatal->spec->idles_its_gpu || fatal->slot != slot;
    return {.mhz = 1980,
            .utilisation = spins ? 100.0 : 0.0,
            .watts = spins ? 135.0 : 110.0,
            .celsius = 38,
            .reasons = 0};
  }
  const auto effect = [&](auto FaultEffects::* field) { return incident.Effect(field, slot, time); };
  const double clock_share = effect(&FaultEffects::gpu_clock_share).value_or(1);
  GpuState state{
      .mhz = kBoostMhz * clock_share,
      .utilisation = effect(&FaultEffects::gpu_starved) ? 100 * pace : 100,
      .tensor = (incident.StageOf(slot.host) == 0 ? 0.46 : 0.48) * pace *
                effect(&FaultEffects::gpu_busy_factor).value_or(1),
      .reasons = effect(&FaultEffects::gpu_throttle_reasons).value_or(0),
      .nvlink_megabytes =
          2 * std::min(kFullNvlinkMegabytes,
                       70000 * pace + effect(&FaultEffects::nvlink_extra_megabytes_per_second).value_or(0))};
  state.watts = 130 + 1000 * state.tensor * clock_share * clock_share;
  state.celsius = effect(&FaultEffects::gpu_celsius)
                      .value_or(30 + state.watts / 19 + (slot == incident.look_alikes().warm_gpu ? 17 : 0));
  return state;
}

double LastXid(const SimIncident& incident, Slot slot, SimSeconds time) {
  if (const std::optional<double> code = incident.Effect(&FaultEffects::last_xid, slot, time)) return *code;
  if (slot == incident.look_alikes().routine_remap && time > incident.length() / 3) return 63;
  return slot == incident.look_alikes().old_xid ? 13 : 0;
}

void ExportNode(const SimIncident& incident, int host, const Target& node, Random& random, Scraper& scraper) {
  const auto pace = [&](SimSeconds time) {
    return host < incident.fleet().job_hosts() ? incident.Pace(time) : 0;
  };
  const auto effect = [&](std::optional<double> FaultEffects::* field, SimSeconds time) {
    return incident.HostEffect(field, host, time);
  };
  const auto wall = [&](SimSeconds time) {
    return Seconds(incident.HostTime(host, time).time_since_epoch());
  };
  scraper.Gauge("node_uname_info", node.With({{"nodename", incident.fleet().Host(host)}}),
                [](SimSeconds) { return 1; });
  scraper.Gauge("node_time_seconds", node,
                [&](SimSeconds time) { return wall(time) + random.Between(0, 0.04); });
  scraper.Gauge("node_boot_time_seconds", node, [&](SimSeconds) { return wall(incident.boot()); });
  scraper.Gauge("node_timex_sync_status", node, [&](SimSeconds time) {
    return effect(&FaultEffects::clock_error_seconds, time).has_value() ? 0 : 1;
  });
  scraper.Gauge("node_vmstat_oom_kill", node,
                [&](SimSeconds time) { return effect(&FaultEffects::oom_kills, time).value_or(0); });
  scraper.Counter("node_pressure_cpu_waiting_seconds_total", node, 9000, [&](SimSeconds time) {
    return pace(time) * effect(&FaultEffects::cpu_waiting_share, time).value_or(0.01) * random.Noise(0.3);
  });
  scraper.Counter("node_pressure_io_waiting_seconds_total", node, 4000, [&](SimSeconds time) {
    return pace(time) * effect(&FaultEffects::io_waiting_share, time).value_or(0.004) * random.Noise(0.3);
  });
  const Target disk = node.With({{"device", "nvme1n1"}});
  scraper.Counter("node_disk_reads_completed_total", disk, 5e7,
                  [&](SimSeconds time) { return 1 + 140 * pace(time); });
  scraper.Counter("node_disk_read_time_seconds_total", disk, 1e4, [&](SimSeconds time) {
    return (1 + 140 * pace(time)) * effect(&FaultEffects::disk_mean_read_seconds, time).value_or(2e-4) *
           random.Noise(0.2);
  });
  const Target mount = node.With({{"export", "filer:/data"}, {"operation", "READ"}});
  scraper.Counter("node_mountstats_nfs_operations_requests_total", mount, 4e7,
                  [&](SimSeconds time) { return 1 + 60 * pace(time); });
  scraper.Counter("node_mountstats_nfs_operations_request_time_seconds_total", mount, 7e4,
                  [&](SimSeconds time) { return (1 + 60 * pace(time)) * 0.0017 * random.Noise(0.2); });
}

}  // namespace

double NvlinkReplaysPerSecond(const SimIncident& incident, Slot slot, SimSeconds time) {
  return time < incident.stop()
             ? incident.Effect(&FaultEffects::nvlink_replays_per_second, slot, time).value_or(0)
             : 0;
}

void ExportGpu(const SimIncident& incident, Slot slot, Target target, Random& random, Scraper& scraper) {
  constexpr double kBlank = 140737488355328.0;
  const LookAlikes& odd = incident.look_alikes();
  target.answers = [&, answers = target.answers](SimSeconds time) {
    return answers(time) && !incident.Effect(&FaultEffects::gpu_unreadable, slot, time);
  };
  const auto gauge = [&](std::string_view name, double GpuState::* field, double noise) {
    scraper.Gauge(name, target, [&](SimSeconds time) {
      if (field == &GpuState::tensor && slot == odd.profiling_dropout && time > incident.length() / 2)
        return 0.0;
      if (field == &GpuState::watts && slot == odd.blank_readings && static_cast<int>(time / 30) % 11 == 5)
        return kBlank;
      const double value = StateOf(incident, slot, time).*field * random.Noise(noise);
      return value > 2 ? std::round(value) : value;
    });
  };
  gauge("DCGM_FI_DEV_SM_CLOCK", &GpuState::mhz, 0.02);
  gauge("DCGM_FI_DEV_GPU_UTIL", &GpuState::utilisation, 0);
  gauge("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", &GpuState::tensor, 0.03);
  gauge("DCGM_FI_DEV_POWER_USAGE", &GpuState::watts, 0.03);
  gauge("DCGM_FI_DEV_GPU_TEMP", &GpuState::celsius, 0.015);
  gauge("DCGM_FI_DEV_CLOCKS_EVENT_REASONS", &GpuState::reasons, 0);
  gauge("DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", &GpuState::nvlink_megabytes, 0.05);
  scraper.Gauge("DCGM_FI_PROF_SM_ACTIVE", target, [&](SimSeconds time) {
    if (slot == odd.profiling_dropout && time > incident.length() / 2) return 0.0;
    const GpuState state = StateOf(incident, slot, time);
    const double computing = std::min(1.6 * state.tensor, 1.0);
    const double waiting = std::max(state.utilisation / 100 - computing, 0.0);
    return (computing + kWaitingSmShare * waiting) *
           (1 - 0.015 * (1 + std::sin(7 * time + incident.fleet().Rank(slot))));
  });
  scraper.Counter(
      "DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", target, slot == odd.old_counts ? 900 : 0, [&](SimSeconds time) {
        return incident.Effect(&FaultEffects::corrected_errors_per_second, slot, time).value_or(0);
      });
  scraper.Gauge("DCGM_FI_DEV_XID_ERRORS", target,
                [&](SimSeconds time) { return LastXid(incident, slot, time); });
  scraper.Gauge("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", target, [&](SimSeconds time) {
    return incident.Effect(&FaultEffects::double_bit_errors, slot, time).value_or(0);
  });
  scraper.Gauge("DCGM_FI_DEV_PCIE_LINK_GEN", target,
                [&](SimSeconds time) { return StateOf(incident, slot, time).mhz > kIdleMhz ? 5 : 1; });
  scraper.Counter("DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", target,
                  slot == odd.old_counts ? kOldReplays : 0,
                  [&](SimSeconds time) { return NvlinkReplaysPerSecond(incident, slot, time); });
}

void ExportFleet(const SimIncident& incident, Random& random, Scraper& scraper) {
  const SimFleet& fleet = incident.fleet();
  const LookAlikes& odd = incident.look_alikes();

  for (int host = 0; host < fleet.hosts(); ++host) {
    const Target machine{.answers = [&](SimSeconds time) {
      return incident.HostIsUp(host, time) &&
             (host != odd.missed_scrapes_host || std::abs(time - incident.length() / 4) > 35);
    }};
    Target node = machine.With({{"job", "node"}, {"instance", SimFleet::HostAddress(host) + ":9100"}});
    ExportNode(incident, host, node, random, scraper);
    const bool serves = incident.scenario().serving && host < fleet.job_hosts();
    const std::string pod = serves ? fmt::format("chat{}-server-{}", incident.scenario().job_id, host) : "";
    if (host == odd.cleared_counters_host) node.counters_cleared = incident.length() / 5;
    for (const Slot slot : fleet.Slots(host)) {
      ExportNic(incident, slot, node, random, scraper);
      Target gpu = machine.With({{"job", "dcgm"},
                                 {"instance", SimFleet::HostAddress(host) + ":9400"},
                                 {"gpu", std::to_string(slot.gpu)},
                                 {"UUID", fleet.Uuid(slot)},
                                 {"pci_bus_id", fmt::format("00000000:{:02X}:00.0", SimFleet::GpuBus(slot))},
                                 {"modelName", "NVIDIA H100 80GB HBM3"},
                                 {"Hostname", fleet.Host(host)}});
      if (serves) gpu.labels.emplace_back("pod", pod);
      if (incident.scenario().site.kubernetes && host < fleet.job_hosts())
        gpu = gpu.With({{"pod", PodOf(incident, host)}, {"namespace", "training"}});
      ExportGpu(incident, slot, gpu, random, scraper);
    }
  }
  ExportSwitches(incident, random, scraper);
  for (int host = 0; incident.scenario().serving && host < fleet.job_hosts(); ++host) {
    const Target server{.labels = {{"job", "vllm"}, {"instance", SimFleet::HostAddress(host) + ":8000"}},
                        .answers = [&](SimSeconds time) { return incident.HostIsUp(host, time); }};
    scraper.Counter("vllm:generation_tokens_total", server, 0,
                    [&](SimSeconds time) { return 9000 * incident.Pace(time) * random.Noise(0.1); });
  }
}

}  // namespace walkdown::inline sim
