#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace walkdown::inline model {

// The numbers of these are stored, so a new one goes last.
enum class Signal : std::uint8_t {
  kSmClock,
  kGpuTemperature,
  kMemoryTemperature,
  kGpuPower,
  kPowerLimit,
  kGpuUtilisation,
  kTensorActivity,
  kThrottleReasons,
  kLastXid,
  kUncorrectableEcc,
  kUncorrectableRemaps,
  kRemapFailure,
  kFabricManagerStatus,
  kPcieReplays,
  kPcieWidth,
  kPcieGeneration,
  kPcieStalls,
  kNvlinkReplays,
  kNvlinkRecoveries,
  kNvlinkCrcErrors,
  kNvlinkThroughput,
  kNvlinkSpeed,
  kLinkUp,
  kLinkDowns,
  kFrameErrors,
  kSymbolErrors,
  kCorrectedBits,
  kTxBytes,
  kSampledTxRate,
  kTxDiscards,
  kEcnMarks,
  kPauseSent,
  kPauseReceived,
  kPauseFramesReceived,
  kPauseStorm,
  kSequenceErrors,
  kAckTimeouts,
  kCnpsHandled,
  kMtu,
  kRxPower,
  kRxPowerFloor,
  kTxPower,
  kTxPowerFloor,
  kReads,
  kReadTime,
  kCpuPressure,
  kCpuSteal,
  kIoPressure,
  kOomKills,
  kBootTime,
  kWallClock,
  kClockOffset,
  kClockSynced,
  kServedWork,
  kRequests,
  kRequestTime,
  kHostGpuBusy,
  kHostGpuTemperature,
  kHostGpuEcc,
  kClockLimit,
  kSampleInterval,
  kTxPackets,
  kRxPackets,
  kBlockRequests,
  kSmActivity,
  kOutOfSequence,
  kLinkRate,
  kLinkWidth,
  kCorrectableEcc,
  kTransmitWait,
  kRemapPending,
  kEdgeTemperature,
  kSlowdownTemperature,
  kEngineActivity,
  kPcieMaxWidth,
};

enum class SignalType : std::uint8_t { kGauge, kCounter };

// What stands for the samples of an interval, where only one is kept.
enum class Summary : std::uint8_t { kMean, kMax, kMin, kLast, kBits, kCounter };
inline constexpr auto kSummaryNames =
    std::to_array<std::string_view>({"mean", "max", "min", "last", "bits", "counter"});

struct SignalInfo {
  Signal signal;
  std::string_view name;  // As it reads in a sentence.
  std::string_view unit;  // Every source is scaled to this.
  SignalType type;
  std::string_view measured_on;
  Summary summary{};  // Of a gauge.
};

std::span<const SignalInfo> AllSignals();
const SignalInfo& Describe(Signal signal);
Summary SummaryOf(Signal signal);

// A GPU with any of these has telemetry.
inline constexpr std::array kGpuVitals{Signal::kSmClock, Signal::kGpuPower, Signal::kGpuTemperature,
                                       Signal::kGpuUtilisation, Signal::kTensorActivity};

// A GPU that is used for less of the time than this is idle.
inline constexpr double kIdleUtilisation = 0.05;

// The bits of Signal::kThrottleReasons, as NVML defines them.
inline constexpr std::uint64_t kThrottleSoftwarePowerCap = 0x4;
inline constexpr std::uint64_t kThrottleHardwareSlowdown = 0x8;
inline constexpr std::uint64_t kThrottleSoftwareThermal = 0x20;
inline constexpr std::uint64_t kThrottleHardwareThermal = 0x40;
inline constexpr std::uint64_t kThrottlePowerBrake = 0x80;
// The value of Signal::kFabricManagerStatus that DCGM reports for a failure.
inline constexpr double kFabricManagerFailed = 4;

// What a counter does when it runs out of bits.
struct CounterWidth {
  std::uint8_t bits = 64;
  bool saturates = false;  // InfiniBand's port counters stick at their maximum; the others wrap.
};

}  // namespace walkdown::inline model
