#include "model/signal.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <unordered_map>

#include "base/text.h"

namespace walkdown {
namespace {

using enum Signal;
using enum SignalType;
using enum LabelScheme;

constexpr auto kSignals = std::to_array<SignalInfo>({
    {kSmClock, "SM clock", "MHz", kGauge, "GPU"},
    {kGpuTemperature, "GPU temperature", "C", kGauge, "GPU"},
    {kMemoryTemperature, "memory temperature", "C", kGauge, "GPU"},
    {kGpuPower, "power draw", "W", kGauge, "GPU"},
    {kPowerLimit, "power limit", "W", kGauge, "GPU"},
    {kGpuUtilisation, "GPU utilisation", "ratio", kGauge, "GPU"},
    {kTensorActivity, "tensor activity", "ratio", kGauge, "GPU"},
    {kThrottleReasons, "throttle reasons", "", kGauge, "GPU"},
    {kLastXid, "last Xid", "", kGauge, "GPU"},
    {kUncorrectableEcc, "uncorrectable ECC errors", "", kCounter, "GPU"},
    {kUncorrectableRemaps, "rows remapped for uncorrectable errors", "", kCounter, "GPU"},
    {kRemapFailure, "row remap failure", "", kGauge, "GPU"},
    {kFabricManagerStatus, "Fabric Manager status", "", kGauge, "GPU"},
    {kPcieReplays, "PCIe replays", "", kCounter, "GPU"},
    {kPcieWidth, "PCIe width", "lanes", kGauge, "GPU, NIC"},
    {kPcieGeneration, "PCIe generation", "", kGauge, "GPU"},
    {kPcieStalls, "PCIe write stalls", "", kCounter, "NIC"},
    {kNvlinkReplays, "NVLink replays", "", kCounter, "GPU, NVLink"},
    {kNvlinkRecoveries, "NVLink recoveries", "", kCounter, "GPU, NVLink"},
    {kNvlinkCrcErrors, "NVLink CRC errors", "", kCounter, "GPU, NVLink"},
    {kNvlinkThroughput, "NVLink throughput", "B/s", kGauge, "GPU, NVLink"},
    {kNvlinkSpeed, "NVLink speed", "B/s", kGauge, "NVLink"},
    {kLinkUp, "link state", "", kGauge, "NIC, port"},
    {kLinkDowns, "link drops", "", kCounter, "NIC, port"},
    {kFrameErrors, "bad frames received", "", kCounter, "NIC, port"},
    {kSymbolErrors, "symbol errors", "", kCounter, "NIC, port"},
    {kCorrectedBits, "bits corrected by FEC", "", kCounter, "NIC, port"},
    {kTxBytes, "traffic sent", "B", kCounter, "NIC, port"},
    {kSampledTxRate, "sampled traffic sent", "B/s", kGauge, "port"},
    {kTxDiscards, "egress discards", "", kCounter, "port"},
    {kEcnMarks, "ECN marks", "", kCounter, "port"},
    {kPauseSent, "PFC pause sent", "s", kCounter, "NIC, port"},
    {kPauseReceived, "PFC pause received", "s", kCounter, "NIC, port"},
    {kSequenceErrors, "RDMA sequence errors", "", kCounter, "NIC"},
    {kAckTimeouts, "RDMA ACK timeouts", "", kCounter, "NIC"},
    {kCnpsHandled, "congestion notifications", "", kCounter, "NIC"},
    {kMtu, "MTU", "bytes", kGauge, "NIC"},
    {kRxPower, "receive power", "dBm", kGauge, "NIC, port"},
    {kRxPowerFloor, "receive power warning threshold", "dBm", kGauge, "NIC, port"},
    {kTxPower, "transmit power", "dBm", kGauge, "NIC, port"},
    {kTxPowerFloor, "transmit power warning threshold", "dBm", kGauge, "NIC, port"},
    {kReads, "reads", "", kCounter, "disk, mount"},
    {kReadTime, "time in reads", "s", kCounter, "disk, mount"},
    {kCpuPressure, "waiting for CPU", "s", kCounter, "host"},
    {kCpuSteal, "CPU steal", "s", kCounter, "host"},
    {kIoPressure, "waiting for I/O", "s", kCounter, "host"},
    {kOomKills, "out-of-memory kills", "", kCounter, "host"},
    {kBootTime, "boot time", "s", kGauge, "host"},
    {kWallClock, "wall clock", "s", kGauge, "host"},
    {kClockOffset, "clock offset", "s", kGauge, "host"},
    {kClockSynced, "clock synchronisation", "", kGauge, "host"},
    {kServedWork, "inference throughput", "", kCounter, "host"},
    {kRequests, "inference requests", "", kCounter, "host"},
    {kRequestTime, "time in inference requests", "s", kCounter, "host"},
});
static_assert(std::ranges::is_sorted(kSignals, {}, &SignalInfo::signal) &&
              kSignals.size() == static_cast<std::size_t>(kRequestTime) + 1);

constexpr CounterWidth kWraps32{.bits = 32};
constexpr CounterWidth kSticks16{.bits = 16, .saturates = true};
constexpr CounterWidth kSticks8{.bits = 8, .saturates = true};
constexpr double kInfinibandActive = 4;
constexpr double kOperationalUp = 1;

constexpr auto kExported = std::to_array<ExportedMetric>({
    {"DCGM_FI_DEV_SM_CLOCK", kSmClock, kDcgm},
    {"DCGM_FI_DEV_GPU_TEMP", kGpuTemperature, kDcgm},
    {"DCGM_FI_DEV_MEMORY_TEMP", kMemoryTemperature, kDcgm},
    {"DCGM_FI_DEV_POWER_USAGE", kGpuPower, kDcgm},
    {"DCGM_FI_DEV_BOARD_POWER_WATTS", kGpuPower, kDcgm},
    {"DCGM_FI_DEV_ENFORCED_POWER_LIMIT", kPowerLimit, kDcgm},
    {"DCGM_FI_DEV_POWER_MGMT_LIMIT", kPowerLimit, kDcgm},
    {"DCGM_FI_DEV_GPU_UTIL", kGpuUtilisation, kDcgm, 0.01},
    {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", kTensorActivity, kDcgm},
    {"DCGM_FI_DEV_CLOCKS_EVENT_REASONS", kThrottleReasons, kDcgm},
    {"DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", kThrottleReasons, kDcgm},
    {"DCGM_FI_DEV_XID_ERRORS", kLastXid, kDcgm},
    {"DCGM_FI_DEV_XID_ERROR", kLastXid, kDcgm},
    {"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", kUncorrectableEcc, kDcgm},
    {"DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", kUncorrectableRemaps, kDcgm},
    {"DCGM_FI_DEV_ROW_REMAP_FAILURE", kRemapFailure, kDcgm},
    {"DCGM_FI_DEV_FABRIC_MANAGER_STATUS", kFabricManagerStatus, kDcgm},
    {"DCGM_FI_DEV_PCIE_REPLAY_COUNTER", kPcieReplays, kDcgm},
    {"DCGM_FI_DEV_PCIE_LINK_WIDTH", kPcieWidth, kDcgm},
    {"DCGM_FI_DEV_PCIE_LINK_GEN", kPcieGeneration, kDcgm},
    {"DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", kNvlinkReplays, kDcgm},
    {"DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_L#", kNvlinkReplays, kDcgm},
    {"DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL", kNvlinkRecoveries, kDcgm},
    {"DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_L#", kNvlinkRecoveries, kDcgm},
    {"DCGM_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS", kNvlinkRecoveries, kDcgm},
    {"DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", kNvlinkCrcErrors, kDcgm},
    {"DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_L#", kNvlinkCrcErrors, kDcgm},
    {"DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL", kNvlinkCrcErrors, kDcgm},
    {"DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_L#", kNvlinkCrcErrors, kDcgm},
    // These are rates, although the exporter types them as counters.
    {"DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", kNvlinkThroughput, kDcgm, 1e6},
    {"DCGM_FI_DEV_NVLINK_BANDWIDTH_L#", kNvlinkThroughput, kDcgm, 1e6},
    {"DCGM_FI_PROF_NVLINK_TX_BYTES", kNvlinkThroughput, kDcgm},

    {"node_infiniband_state_id", kLinkUp, kRdma, 1, {}, kInfinibandActive},
    {"node_infiniband_link_downed_total", kLinkDowns, kRdma, 1, kSticks8},
    {"node_infiniband_port_errors_received_total", kFrameErrors, kRdma, 1, kSticks16},
    {"node_infiniband_symbol_error_total", kSymbolErrors, kRdma, 1, kSticks16},
    {"node_infiniband_port_data_transmitted_bytes_total", kTxBytes, kRdma},
    {"node_infiniband_packet_sequence_errors_total", kSequenceErrors, kRdma, 1, kWraps32},
    {"node_infiniband_local_ack_timeout_errors_total", kAckTimeouts, kRdma, 1, kWraps32},
    {"node_infiniband_rp_cnp_packets_handled_total", kCnpsHandled, kRdma, 1, kWraps32},
    {"node_ethtool_received_crc_errors_phy", kFrameErrors, kNetdev},
    {"node_ethtool_received_symbol_err_phy", kSymbolErrors, kNetdev},
    {"node_ethtool_received_corrected_bits_phy", kCorrectedBits, kNetdev},
    {"node_ethtool_link_down_events_phy", kLinkDowns, kNetdev},
    {"node_ethtool_transmitted_prio#_pause_duration", kPauseSent, kNetdev, 1e-6},
    {"node_ethtool_received_prio#_pause_duration", kPauseReceived, kNetdev, 1e-6},
    {"node_ethtool_transmitted_global_pause_duration", kPauseSent, kNetdev, 1e-6},
    {"node_ethtool_received_global_pause_duration", kPauseReceived, kNetdev, 1e-6},
    {"node_ethtool_outbound_pci_stalled_wr_events", kPcieStalls, kNetdev},
    {"node_network_carrier", kLinkUp, kNetdev},
    {"node_network_carrier_down_changes_total", kLinkDowns, kNetdev},
    {"node_network_mtu_bytes", kMtu, kNetdev},
    {"node_pcidevice_current_link_width", kPcieWidth, kPciDevice},
    {"node_disk_reads_completed_total", kReads, kDisk},
    {"node_disk_read_time_seconds_total", kReadTime, kDisk},
    // Writes are left out: a checkpoint makes them slow on a healthy file system.
    {"node_mountstats_nfs_operations_requests_total", kReads, kMount, 1, {}, {}, "operation", "READ"},
    {"node_mountstats_nfs_operations_request_time_seconds_total",
     kReadTime,
     kMount,
     1,
     {},
     {},
     "operation",
     "READ"},
    {"node_pressure_cpu_waiting_seconds_total", kCpuPressure, kHost},
    {"node_pressure_io_waiting_seconds_total", kIoPressure, kHost},
    {"node_cpu_seconds_total", kCpuSteal, kHost, 1, {}, {}, "mode", "steal"},
    {"node_vmstat_oom_kill", kOomKills, kHost},
    {"node_boot_time_seconds", kBootTime, kHost},
    {"node_time_seconds", kWallClock, kHost},
    {"node_timex_offset_seconds", kClockOffset, kHost},
    {"node_timex_sync_status", kClockSynced, kHost},

    // Cumulus: this prefix means an Ethernet switch, not an NVSwitch.
    {"nvswitch_interface_oper_state", kLinkUp, kSwitchPort, 1, {}, kOperationalUp},
    {"nvswitch_interface_carrier_down_changes_total", kLinkDowns, kSwitchPort},
    {"nvswitch_interface_dot3_stats_fcs_errors", kFrameErrors, kSwitchPort},
    {"nvswitch_interface_dot3_stats_symbol_errors", kSymbolErrors, kSwitchPort},
    {"nvswitch_interface_phy_stats_phy_corrected_bits", kCorrectedBits, kSwitchPort},
    {"nvswitch_interface_if_out_octets", kTxBytes, kSwitchPort},
    {"nvswitch_interface_if_out_discards", kTxDiscards, kSwitchPort},
    {"nvswitch_interface_tc_tx_no_buffer_discard_uc", kTxDiscards, kSwitchPort},
    {"nvswitch_interface_tc_tx_wred_discard", kTxDiscards, kSwitchPort},
    {"nvswitch_interface_tc_tx_ecn_marked_tc", kEcnMarks, kSwitchPort},
    {"nvswitch_interface_sp_tx_pause_duration", kPauseSent, kSwitchPort, 1e-6},
    {"nvswitch_interface_sp_rx_pause_duration", kPauseReceived, kSwitchPort, 1e-6},
    {"ifOperStatus", kLinkUp, kSwitchPort, 1, {}, kOperationalUp},
    {"ifInErrors", kFrameErrors, kSwitchPort, 1, kWraps32},
    {"dot3StatsFCSErrors", kFrameErrors, kSwitchPort, 1, kWraps32},
    {"ifHCOutOctets", kTxBytes, kSwitchPort},
    {"ifOutDiscards", kTxDiscards, kSwitchPort, 1, kWraps32},

    {"vllm:generation_tokens_total", kServedWork, kHost},
    {"vllm:e2e_request_latency_seconds_count", kRequests, kHost},
    {"vllm:e2e_request_latency_seconds_sum", kRequestTime, kHost},
    {"nv_inference_count", kServedWork, kHost},
    {"nv_inference_request_success", kRequests, kHost},
    {"nv_inference_request_duration_us", kRequestTime, kHost, 1e-6},
});

const ExportedMetric* Lookup(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const ExportedMetric*> by_name;
    for (const ExportedMetric& metric : kExported) by_name.emplace(metric.name, &metric);
    return by_name;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? nullptr : found->second;
}

// DCGM reports "blank", "not found" and "not supported" as codes just above one of three bases.
bool IsDcgmBlank(double value) {
  constexpr double kInt32Base = 0x7ffffff0;
  constexpr double kDoubleBase = 140737488355328.0;  // The 64-bit base lies above it.
  return value >= kDoubleBase || (value >= kInt32Base && value < kInt32Base + 16);
}

}  // namespace

std::span<const SignalInfo> AllSignals() { return kSignals; }

const SignalInfo& Describe(Signal signal) { return kSignals.at(static_cast<std::size_t>(signal)); }

std::span<const ExportedMetric> AllExportedMetrics() { return kExported; }

std::optional<MetricMatch> FindExportedMetric(std::string_view name) {
  if (const ExportedMetric* const metric = Lookup(name)) return MetricMatch{.metric = metric};
  const std::size_t first = name.find_first_of("0123456789");
  if (first == std::string_view::npos) return std::nullopt;
  const std::string_view digits = name.substr(first, name.find_first_not_of("0123456789", first) - first);
  const ExportedMetric* const metric = Lookup(std::string(name).replace(first, digits.size(), "#"));
  if (metric == nullptr) return std::nullopt;
  return MetricMatch{.metric = metric, .number = ParseInt(digits)};
}

std::optional<double> Canonical(const ExportedMetric& metric, double exported) {
  constexpr double kBeyond64Bits = 1.8e19;
  if (std::isnan(exported) || std::abs(exported) > kBeyond64Bits) return std::nullopt;
  if (metric.scheme == kDcgm && (exported < 0 || IsDcgmBlank(exported))) return std::nullopt;
  // Zero is how a GPU without the sensor, and a PCI function without a link, answer.
  if (exported <= 0 && (metric.signal == kMemoryTemperature || metric.signal == kPcieWidth))
    return std::nullopt;
  if (metric.true_when) return exported == *metric.true_when ? 1 : 0;
  return exported * metric.scale;
}

}  // namespace walkdown
