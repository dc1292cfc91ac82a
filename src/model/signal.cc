#include "model/signal.h"

#include <algorithm>
#include <array>

namespace walkdown {
namespace {

using enum Signal;
using enum SignalType;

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
    {kPauseFramesReceived, "PFC frames received", "", kCounter, "port"},
    {kPauseStorm, "PFC watchdog storm", "", kGauge, "port"},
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
    {kHostGpuBusy, "time that the average GPU was busy", "s", kCounter, "host"},
    {kHostGpuTemperature, "temperature of the hottest GPU", "C", kGauge, "host"},
    {kHostGpuEcc, "uncorrectable ECC errors of all GPUs", "", kCounter, "host"},
});
static_assert(std::ranges::is_sorted(kSignals, {}, &SignalInfo::signal) &&
              kSignals.size() == static_cast<std::size_t>(kHostGpuEcc) + 1);

}  // namespace

std::span<const SignalInfo> AllSignals() { return kSignals; }

const SignalInfo& Describe(Signal signal) { return kSignals.at(static_cast<std::size_t>(signal)); }

}  // namespace walkdown
