// What `walkdown agent` exports and the usual exporters lack.
#include <fmt/format.h>

#include <cmath>

#include "model/catalogue/latency_bucket.h"
#include "sim/agent_labels.h"
#include "sim/random.h"
#include "sim/writers.h"

namespace walkdown::inline sim {
namespace {

constexpr int kNvlinks = 18;
constexpr double kNvlinkBytesPerSecond = 26.562e9;
constexpr int kLatencyBuckets = 18;

Scraper::Function Constant(double value) {
  return [value](SimSeconds) { return value; };
}

class AgentExport {
 public:
  AgentExport(const SimIncident& incident, Random& random, Scraper& scraper)
      : incident_(incident), labels_(incident), random_(random), scraper_(scraper) {}

  void Host(int host) {
    const Target machine = labels_.Host(host);
    scraper_.Gauge("walkdown_clock_offset_seconds", machine, [&](SimSeconds time) {
      return Seconds(incident_.HostTime(host, time) - incident_.TrueTime(time));
    });
    scraper_.Gauge("walkdown_clock_offset_limit_seconds", machine, Constant(0.01));
    for (const char* const collector : {"nvidia", "rdma", "optics", "block_latency", "amd"}) {
      const bool absent = collector == std::string_view("amd");
      scraper_.Gauge("walkdown_collector_state",
                     machine.With({{"collector", collector}, {"state", absent ? "absent" : "ok"}}),
                     Constant(1));
    }
    const Target disk = machine.With({{"storage_device", "nvme1n1"}, {"operation", "read"}});
    Latencies(kDiskLatencyName, disk, host);
    Latencies(kProcessLatencyName, labels_.Working(disk.With({{"process", "python"}}), {host, 0}), host);
    for (const Slot slot : incident_.fleet().Slots(host)) {
      Gpu(slot);
      Optic(labels_.Nic(slot), slot, true);
      scraper_.Gauge("walkdown_link_width_lanes", labels_.Nic(slot),
                     [&](SimSeconds time) { return std::ceil(LinkGigabits(incident_, slot, time) / 100); });
      const SwitchPort port = incident_.CabledPort(slot);
      const std::string leaf = incident_.fleet().Switch(port.device);
      const std::string name = SimFleet::PortName(port);
      Optic({.labels = {{"hostname", leaf}, {"switch", leaf}, {"netdev", name}, {"port", name}},
             .answers = [](SimSeconds) { return true; }},
            slot, false);
      if (host < incident_.fleet().job_hosts()) Rank(slot);
    }
  }

  void Steps() {
    Target job = Training(labels_.Working(labels_.Host(0), {}));
    std::erase_if(job.labels, [](const auto& label) { return label.first == "rank"; });
    scraper_.Gauge("walkdown_training_step_duration_seconds", job, [&](SimSeconds time) {
      const auto next = std::ranges::upper_bound(incident_.steps(), time, {}, &SimStep::end);
      return next == incident_.steps().begin() ? incident_.healthy_step_seconds()
                                               : (next - 1)->end - (next - 1)->start;
    });
  }

 private:
  // A service has no ranks. Its series are still counted, so that each counter keeps its place.
  Target Training(Target target) const {
    if (incident_.scenario().serving) target.answers = [](SimSeconds) { return false; };
    return target;
  }

  // Reads take a log-normal time.
  void Latencies(std::string_view family, const Target& target, int host) {
    for (int bucket = 0; bucket < kLatencyBuckets; ++bucket) {
      const double bound = std::ldexp(64e-6, bucket);
      const bool last = bucket + 1 == kLatencyBuckets;
      scraper_.Counter(
          fmt::format("{}_bucket", family), target.With({{"le", last ? "+Inf" : fmt::format("{}", bound)}}),
          0, [&](SimSeconds time) {
            const double median =
                incident_.HostEffect(&FaultEffects::disk_median_read_seconds, host, time).value_or(1.6e-4) *
                (1 + 0.15 * std::sin(time / 23 + host));
            const double reads = 1 + (host < incident_.fleet().job_hosts() ? 140 * incident_.Pace(time) : 0);
            return reads * (last ? 1 : std::erfc(std::log(median / bound)) / 2);
          });
    }
  }

  void Gpu(Slot slot) {
    const Target gpu = labels_.Gpu(slot);
    scraper_.Gauge("walkdown_gpu_health_score", gpu, [&](SimSeconds time) {
      if (incident_.Effect(&FaultEffects::gpu_broken, slot, time)) return 0;
      return incident_.Effect(&FaultEffects::gpu_celsius, slot, time).has_value() ? 70 : 100;
    });
    const auto rate = [&](SimSeconds time) {
      return (labels_.IsTest(slot) ? kTestNvlinkBytesPerSecond : 7e10 * incident_.Pace(time)) / kNvlinks *
             random_.Noise(0.05);
    };
    for (int number = 0; number < kNvlinks; ++number) {
      const Target link = gpu.With({{"nvlink_id", std::to_string(number)}});
      scraper_.Gauge("walkdown_nvlink_info",
                     link.With({{"remote_kind", "nvswitch"},
                                {"remote_pci_bus_id", fmt::format("0000:{:02x}:00.0", 5 + number % 4)}}),
                     Constant(1));
      scraper_.Gauge("walkdown_nvlink_up", link, [&](SimSeconds time) {
        const Fault* const fault = incident_.FaultWith(&FaultEffects::nvlink_down, slot, time);
        return fault != nullptr && fault->nvlink == number ? 0 : 1;
      });
      const Target sent = labels_.Working(link.With({{"direction", "sent"}}), slot);
      scraper_.Counter("walkdown_nvlink_bytes_total", sent, 0, rate);
      scraper_.Gauge("walkdown_nvlink_utilization_ratio", sent,
                     [&](SimSeconds time) { return rate(time) / kNvlinkBytesPerSecond; });
    }
  }

  // One lane of the NIC's transmitter fades, so the switch receives too little on that lane.
  void Optic(const Target& end, Slot slot, bool of_nic) {
    for (int lane = 1; lane <= 4; ++lane) {
      const Target target = end.With({{"lane", std::to_string(lane)}});
      const auto power = [&](double usual, bool fades) {
        return [&, usual, fades](SimSeconds time) {
          const double fade_db =
              fades && lane == 3 ? incident_.Effect(&FaultEffects::optic_fade_db, slot, time).value_or(0) : 0;
          return usual + 0.5 * std::sin(lane + 3 * slot.gpu + slot.host) + random_.Between(0, 0.04) - fade_db;
        };
      };
      scraper_.Gauge("walkdown_optic_transmit_power_dbm", target, power(1, of_nic));
      scraper_.Gauge("walkdown_optic_receive_power_dbm", target, power(0.2, !of_nic));
    }
    scraper_.Gauge("walkdown_optic_transmit_power_floor_dbm", end, Constant(-3.9));
    scraper_.Gauge("walkdown_optic_receive_power_floor_dbm", end, Constant(-5.9));
  }

  // The ranks wait for those that a fault holds back.
  void Rank(Slot slot) {
    Target path = labels_.Gpu(slot).With(labels_.Nic(slot).labels);
    path.labels.erase(path.labels.begin());
    scraper_.Gauge("walkdown_rank_info", Training(labels_.Working(path, slot)), Constant(1));
    scraper_.Counter("walkdown_collective_seconds_total",
                     Training(labels_.Working(labels_.Host(slot.host), slot)), 0, [&](SimSeconds time) {
                       const bool late = IsHeldBack(incident_, slot, time);
                       const double pace = incident_.Pace(time);
                       return (0.2 * pace + (late ? 0 : std::max(1 - pace, 0.0))) * random_.Noise(0.03);
                     });
  }

  const SimIncident& incident_;
  AgentLabels labels_;
  Random& random_;
  Scraper& scraper_;
};

}  // namespace

void ExportAgents(const SimIncident& incident, Random& random, Scraper& scraper) {
  AgentExport agents(incident, random, scraper);
  for (int host = 0; host < incident.fleet().hosts(); ++host) agents.Host(host);
  agents.Steps();
}

}  // namespace walkdown::inline sim
