// The one load that bench/peers.py gives to walkdown and to its peers, over loopback:
//
//     walkdown_peer_load write PORTS HOSTS ROUNDS LAST_SECOND [MS]   scrapes dated 15 s apart, sent MS apart
//                                                                    or as fast as they are taken
//     walkdown_peer_load live PORTS HOSTS ROUNDS 0                   a scrape every second, in real time
//     walkdown_peer_load sflow PORT HOSTS SECONDS 0
//
// No scrape is sent before its date, and the line "live" says when the first has to wait.
// A host has 8 GPUs of 25 series with 8 labels, and 12 of them are noisy. Every 16 hosts run one job after
// another, whose id is a label.
#include <fmt/format.h>

#include <cmath>
#include <thread>

#include "base/text.h"
#include "loopback_servers.h"
#include "sflow_load.h"
#include "sim/random.h"
#include "wire/compression.h"
#include "wire/sample_batch.h"

namespace walkdown {
namespace {

struct Reading {
  const char* name;
  double level;
  double spread = 0;    // As a share of the level.
  double fineness = 1;  // Of dcgm-exporter's print: 1000 for three decimals.
  bool grows = false;
};

constexpr std::array kReadings{Reading{"DCGM_FI_DEV_SM_CLOCK", 1950, 0.015, 1.0 / 15},
                               Reading{"DCGM_FI_DEV_GPU_TEMP", 62, 0.04},
                               Reading{"DCGM_FI_DEV_MEMORY_TEMP", 68, 0.04},
                               Reading{"DCGM_FI_DEV_POWER_USAGE", 610, 0.06, 1e3},
                               Reading{"DCGM_FI_DEV_ENFORCED_POWER_LIMIT", 700},
                               Reading{"DCGM_FI_DEV_GPU_UTIL", 97, 0.03},
                               Reading{"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", 0.55, 0.06, 1e6},
                               Reading{"DCGM_FI_PROF_NVLINK_TX_BYTES", 9e10, 0.06},
                               Reading{"DCGM_FI_DEV_NVLINK_BANDWIDTH_L0", 75'000, 0.06, 1, true},
                               Reading{"DCGM_FI_DEV_NVLINK_BANDWIDTH_L1", 75'000, 0.06, 1, true},
                               Reading{"DCGM_FI_DEV_CLOCKS_EVENT_REASONS", 0},
                               Reading{"DCGM_FI_DEV_XID_ERRORS", 0},
                               Reading{"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", 0},
                               Reading{"DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", 0},
                               Reading{"DCGM_FI_DEV_ROW_REMAP_FAILURE", 0},
                               Reading{"DCGM_FI_DEV_FABRIC_MANAGER_STATUS", 3},
                               Reading{"DCGM_FI_DEV_PCIE_REPLAY_COUNTER", 0},
                               Reading{"DCGM_FI_DEV_PCIE_LINK_WIDTH", 16},
                               Reading{"DCGM_FI_DEV_PCIE_LINK_GEN", 5},
                               Reading{"DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_L0", 0},
                               Reading{"DCGM_FI_DEV_NVLINK_BANDWIDTH_L2", 75'000, 0.06, 1, true},
                               Reading{"DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_L0", 0},
                               Reading{"DCGM_FI_PROF_SM_ACTIVE", 0.8, 0.06, 1e6},
                               Reading{"DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_L0", 0},
                               Reading{"DCGM_FI_PROF_GR_ENGINE_ACTIVE", 0.95, 0.03, 1e6}};
constexpr int kGpus = 8;
constexpr int kHostsInARequest = 10;

class Exporters {
 public:
  explicit Exporters(int hosts) : hosts_(static_cast<std::size_t>(hosts)) {}

  void Scrape(int number, int round, std::int64_t milliseconds, std::string& request) {
    Host& host = hosts_[static_cast<std::size_t>(number)];
    // A job lasts from 60 to 240 scrapes, and began at any time.
    const int group = number / 16;
    const int job = 1000 * (1 + (round + 37 * group) / (60 + 53 * group % 181)) + group;
    if (std::exchange(host.job, job) != job) host.keys = KeysOf(number, job);
    host.totals.resize(host.keys.size());
    for (std::size_t i = 0; i < host.keys.size(); ++i) {
      const Reading& reading = kReadings[i % kReadings.size()];
      const double drawn =
          reading.spread == 0 ? reading.level : reading.level * random_.Noise(reading.spread);
      double value = std::round(drawn * reading.fineness) / reading.fineness;
      if (reading.grows) value = host.totals[i] += value;
      AppendRemoteWrite(host.keys[i], std::array{Sample{milliseconds, value}}, request);
    }
  }

 private:
  struct Host {
    int job = 0;
    std::vector<std::string> keys;
    std::vector<double> totals;
  };

  static std::vector<std::string> KeysOf(int host, int job) {
    std::vector<std::string> keys;
    for (int gpu = 0; gpu < kGpus; ++gpu) {
      const std::uint64_t serial =
          Random(static_cast<std::uint64_t>(host), static_cast<std::uint64_t>(gpu)).Bits();
      for (const Reading& reading : kReadings) {
        keys.push_back(
            KeyOf({{{"__name__", reading.name},
                    {"Hostname", fmt::format("node{:05}", host)},
                    {"UUID", fmt::format("GPU-{:08x}-5a1c-4e2b-9d07-{:012x}", serial >> 32U, serial >> 16U)},
                    {"device", fmt::format("nvidia{}", gpu)},
                    {"gpu", std::to_string(gpu)},
                    {"hpc_job", std::to_string(job)},
                    {"instance", fmt::format("node{:05}:9400", host)},
                    {"modelName", "NVIDIA H100 80GB HBM3"}}}));
      }
    }
    return keys;
  }

  std::vector<Host> hosts_;
  Random random_{1, 1};
};

void Write(const LoopbackServers& servers, int hosts, int rounds, std::optional<std::int64_t> last_second,
           Duration pace) {
  const auto began = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  Exporters exporters(hosts);
  std::string request;
  bool live = false;
  for (int round = 0; round < rounds; ++round) {
    const std::int64_t second = last_second ? *last_second - std::int64_t{15} * (rounds - 1 - round)
                                            : began.time_since_epoch().count() + round;
    std::this_thread::sleep_until(began + round * pace);
    const std::chrono::sys_seconds date{std::chrono::seconds(second)};
    if (last_second && date > std::chrono::system_clock::now() && !std::exchange(live, true)) {
      fmt::print("live\n");
      std::ignore = std::fflush(stdout);
    }
    std::this_thread::sleep_until(date);
    for (int host = 0; host < hosts; ++host) {
      exporters.Scrape(host, round, 1000 * second + host % 1000, request);
      if ((host + 1) % kHostsInARequest != 0 && host + 1 < hosts) continue;
      servers.Write(Snappy(request));
      request.clear();
    }
  }
  fmt::print("samples_sent {}\n", std::int64_t{rounds} * hosts * kGpus * std::ssize(kReadings));
}

}  // namespace
}  // namespace walkdown

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  const auto number = [&](std::size_t at) { return walkdown::ParseInt(words.at(at)).value(); };
  if (words.at(0) == "sflow") {
    walkdown::SendSflow({.hosts = number(2)}, {"127.0.0.1", static_cast<std::uint16_t>(number(1))},
                        number(3));
  } else if (words[0] == "live") {
    walkdown::Write(walkdown::LoopbackServers(words.at(1)), number(2), number(3), std::nullopt,
                    std::chrono::seconds(1));
  } else {
    walkdown::Write(walkdown::LoopbackServers(words.at(1)), number(2), number(3),
                    walkdown::ParseInt64(words.at(4)),
                    std::chrono::milliseconds(words.size() > 5 ? number(5) : 0));
  }
  return 0;
} catch (const std::exception& failure) {
  std::ignore = std::fputs(failure.what(), stderr);
  return 2;
}
