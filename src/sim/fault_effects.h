#pragma once

#include <optional>

namespace walkdown::inline sim {

// What a fault changes from its onset, in the slots that it reaches. Whatever is left unset reads as healthy.
struct FaultEffects {
  // A GPU at work.
  std::optional<double> gpu_clock_share;
  std::optional<double> gpu_throttle_reasons;  // NVML's bits.
  std::optional<double> gpu_celsius;
  std::optional<double> gpu_busy_factor;  // How many times as long it computes as the GPUs that wait for it.
  bool gpu_starved = false;               // It waits for input with no kernel running.
  std::optional<double> nvlink_extra_megabytes_per_second;
  std::optional<double> nvlink_replays_per_second;  // On Fault::nvlink.

  // A GPU at any time.
  std::optional<double> last_xid;
  std::optional<double> double_bit_errors;
  std::optional<double> corrected_errors_per_second;
  bool gpu_broken = false;
  bool gpu_unreadable = false;  // Its series end.
  bool nvlink_down = false;     // Fault::nvlink.

  // A host. The fault must reach all its slots.
  std::optional<double> cpu_waiting_share;
  std::optional<double> io_waiting_share;
  std::optional<double> disk_mean_read_seconds;
  std::optional<double> disk_median_read_seconds;
  std::optional<double> oom_kills;
  std::optional<double> clock_error_seconds;
  bool host_down = false;  // Its series and logs end.

  // A NIC and its cable.
  std::optional<double> pause_microseconds_per_second;
  std::optional<double> bad_frames_per_second;  // At the healthy pace.
  std::optional<double> optic_fade_db;          // Of one lane of the NIC's transmitter.
  std::optional<double> mtu_bytes;
  std::optional<double> nic_pcie_width;
  std::optional<double> link_gigabits;  // At both ends. A healthy link has 400, on four lanes.
  bool cables_swapped = false;          // With the other slot of its pair.

  // The leaf above the fault's slot.
  bool leaf_reboots = false;  // It answers no scrape during its links' outages.
  bool leaf_drops_packets = false;
  bool rings_share_uplink = false;

  // The whole job.
  bool uses_sockets = false;
  bool loss_is_nan = false;
};

}  // namespace walkdown::inline sim
