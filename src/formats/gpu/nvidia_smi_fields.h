// The fields that `nvidia-smi -q`, its XML, its table and `--query-gpu` share, under each one's names.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/text.h"
#include "model/catalogue/signal.h"

namespace walkdown::inline formats {

// What a field means. Several fields may mean the same.
enum class SmiKey : std::uint8_t {
  // Other tools print these too.
  kModel,
  kSerial,
  kUuid,
  kVbios,
  kBusId,
  // A GPU that answers has a value, or N/A, for each of these.
  kFan,
  kPerformanceState,
  kTemperature,
  kVital,
  // The rest.
  kReading,
  kVolatileErrors,
  kUndatedErrors,
  kLifetimeSramErrors,
  kBeyondRepair,
  kRetiredPages,
  kRepairPending,
  kRemapPending,
  kRemapFailure,
  kFullBanks,
  kResetRequired,
  kDrainAndReset,
  kRecoveryAction,
  kFabricState,
  kFabricStatus,
  kFabricCluster,
  kFabricSummary,
  kFabricBandwidth,
};

struct SmiField {
  SmiKey key;
  std::string_view heading;  // The nearest one above it in -q, in lower case. Empty where any will do.
  std::string_view name;     // In -q, in lower case.
  std::string_view column;   // In CSV.
  std::optional<Signal> signal;
  double scale = 1;
};

// The first row that fits a line of -q is its field.
inline constexpr auto kSmiFields = [] {
  using enum SmiKey;
  return std::to_array<SmiField>({
      {kModel, "", "product name", "name"},
      {kSerial, "", "serial number", "serial"},
      {kUuid, "", "gpu uuid"},
      {kVbios, "", "vbios version", "vbios_version"},
      {kBusId, "", "bus id"},
      {kFan, "", "fan speed", "fan.speed"},
      {kPerformanceState, "", "performance state", "pstate"},
      {kTemperature, "", "gpu current temp", "temperature.gpu", Signal::kGpuTemperature},
      {kVital, "clocks", "sm", "clocks.current.sm", Signal::kSmClock},
      {kVital, "utilization", "gpu", "utilization.gpu", Signal::kGpuUtilisation, 0.01},
      {kVital, "gpu power readings", "power draw", "power.draw", Signal::kGpuPower},
      {kVital, "gpu power readings", "average power draw", "power.draw.average", Signal::kGpuPower},
      {kVital, "power readings", "power draw", "power.draw.instant", Signal::kGpuPower},
      {kVital, "mig mode", "current", "mig.mode.current"},
      {kVital, "ecc mode", "current", "ecc.mode.current"},
      {kReading, "", "memory current temp", "temperature.memory", Signal::kMemoryTemperature},
      {kReading, "", "gpu slowdown temp", "", Signal::kSlowdownTemperature},
      {kReading, "gpu power readings", "current power limit", "enforced.power.limit", Signal::kPowerLimit},
      {kReading, "power readings", "enforced power limit", "power.limit", Signal::kPowerLimit},
      {kReading, "pcie generation", "current", "pcie.link.gen.current", Signal::kPcieGeneration},
      {kReading, "link width", "current", "pcie.link.width.current", Signal::kPcieWidth},
      {kReading, "", "replays since reset", "pcie.replay.count", Signal::kPcieReplays},
      {kReading, "volatile", "dram correctable", "ecc.errors.corrected.volatile.total",
       Signal::kCorrectableEcc},
      {kVolatileErrors, "volatile", "dram uncorrectable", "ecc.errors.uncorrected.volatile.total",
       Signal::kUncorrectableEcc},
      {kVolatileErrors, "volatile", "sram uncorrectable", "ecc.errors.uncorrected.volatile.sram"},
      {kVolatileErrors, "volatile", "sram uncorrectable parity",
       "ecc.errors.uncorrected.volatile.sram.parity"},
      {kVolatileErrors, "volatile", "sram uncorrectable sec-ded",
       "ecc.errors.uncorrected.volatile.sram.secded"},
      {kVolatileErrors, "volatile double bit", "total", "ecc.errors.uncorrected.volatile.dram"},
      {kVolatileErrors, "volatile double bit", "device memory",
       "ecc.errors.uncorrected.volatile.device_memory"},
      {kReading, "aggregate", "dram uncorrectable", "ecc.errors.uncorrected.aggregate.total"},
      {kLifetimeSramErrors, "aggregate", "sram uncorrectable", "ecc.errors.uncorrected.aggregate.sram"},
      {kReading, "aggregate", "sram uncorrectable parity"},
      {kReading, "aggregate", "sram uncorrectable sec-ded"},
      {kUndatedErrors, "", "dram uncorrectable"},
      {kUndatedErrors, "", "sram uncorrectable"},
      {kUndatedErrors, "", "sram uncorrectable parity"},
      {kUndatedErrors, "", "sram uncorrectable sec-ded"},
      {kBeyondRepair, "", "sram threshold exceeded",
       "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded"},
      {kBeyondRepair, "", "unrepairable memory"},
      {kRetiredPages, "", "single bit ecc", "retired_pages.single_bit_ecc.count"},
      {kRetiredPages, "", "double bit ecc", "retired_pages.double_bit.count"},
      {kRetiredPages, "multiple single bit retirement", "retired count", "retired_pages.sbe"},
      {kRetiredPages, "double bit retirement", "retired count", "retired_pages.dbe"},
      {kRepairPending, "", "pending page blacklist"},
      {kRepairPending, "retired pages", "pending", "retired_pages.pending"},
      {kRepairPending, "", "channel repair pending"},
      {kRepairPending, "", "tpc repair pending"},
      {kReading, "remapped rows", "uncorrectable error", "remapped_rows.uncorrectable",
       Signal::kUncorrectableRemaps},
      {kRemapPending, "remapped rows", "pending", "remapped_rows.pending", Signal::kRemapPending},
      {kRemapFailure, "", "remapping failure occurred", "remapped_rows.failure", Signal::kRemapFailure},
      {kFullBanks, "bank remap availability histogram", "none", "remapped_rows.histogram.none"},
      {kResetRequired, "", "reset required", "reset_status.reset_required"},
      {kDrainAndReset, "", "drain and reset recommended", "reset_status.drain_and_reset_recommended"},
      {kRecoveryAction, "", "gpu recovery action", "gpu_recovery_action"},
      {kFabricState, "fabric", "state", "fabric.state"},
      {kFabricStatus, "fabric", "status", "fabric.status"},
      {kFabricCluster, "", "clusteruuid", "fabric.clusterUuid"},
      {kFabricSummary, "health", "summary", "fabric.health.summary"},
      {kFabricBandwidth, "health", "bandwidth", "fabric.health.bandwidth"},
  });
}();

struct SmiThrottleReason {
  std::string_view key;     // In -q, in lower case.
  std::string_view column;  // In CSV, after "clocks_event_reasons." or "clocks_throttle_reasons.".
  std::uint64_t bit;
};

inline constexpr auto kSmiThrottleReasons = std::to_array<SmiThrottleReason>({
    {"sw power cap", "sw_power_cap", kThrottleSoftwarePowerCap},
    {"hw slowdown", "hw_slowdown", kThrottleHardwareSlowdown},
    {"sw thermal slowdown", "sw_thermal_slowdown", kThrottleSoftwareThermal},
    {"hw thermal slowdown", "hw_thermal_slowdown", kThrottleHardwareThermal},
    {"hw power brake slowdown", "hw_power_brake_slowdown", kThrottlePowerBrake},
});

// Empty for "N/A", "[N/A]", "Unknown Error" and the like. "Not Active" contains "Active", so compare whole.
inline std::optional<double> ParseSmiValue(std::string_view text) {
  if (text == "Yes" || text == "Active") return 1;
  if (text == "No" || text == "Not Active") return 0;
  return ParseQuantity(text);
}

}  // namespace walkdown::inline formats
