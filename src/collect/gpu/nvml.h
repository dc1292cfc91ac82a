#pragma once

// The part of NVML's interface that is used. tests/fakes/nvml_check.cc compares it with nvml.h.
#include <array>
#include <cstdint>

#include "collect/gpu/vendor_library.h"

namespace walkdown::inline collect::nvml {

inline constexpr int kSuccess = 0;
inline constexpr int kInvalidArgument = 2;
inline constexpr int kNotSupported = 3;
inline constexpr int kNoPermission = 4;
inline constexpr int kNotFound = 6;
inline constexpr int kInsufficientSize = 7;
inline constexpr int kInsufficientPower = 8;
inline constexpr int kDriverNotLoaded = 9;
inline constexpr int kTimeout = 10;
inline constexpr int kFunctionNotFound = 13;
inline constexpr int kGpuIsLost = 15;
inline constexpr int kResetRequired = 16;
inline constexpr int kBlockedBySystem = 17;
inline constexpr int kVersionMismatch = 18;
inline constexpr int kDeprecated = 26;

inline constexpr unsigned kClockSm = 1;
inline constexpr unsigned kClockMemory = 2;
inline constexpr unsigned kTemperatureGpu = 0;
inline constexpr unsigned kRemoteGpu = 0;
inline constexpr unsigned kRemoteSwitch = 2;
inline constexpr std::uint8_t kFabricCompleted = 3;
inline constexpr std::uint64_t kEventXid = 8;
inline constexpr unsigned kNoInstance = 0xffffffff;
inline constexpr std::uint64_t kNotAvailable = ~std::uint64_t{0};

inline constexpr unsigned kFieldCorrectableEcc = 3;
inline constexpr unsigned kFieldUncorrectableEcc = 4;
inline constexpr unsigned kFieldMemoryTemperature = 82;
inline constexpr unsigned kFieldCommonLinkSpeed = 90;
inline constexpr unsigned kFieldLinkCount = 91;
inline constexpr unsigned kFieldPcieReplays = 94;
inline constexpr unsigned kFieldLinkSentKib = 138;
inline constexpr unsigned kFieldLinkReceivedKib = 139;
inline constexpr unsigned kFieldLinkReplays = 161;
inline constexpr unsigned kFieldLinkRecoveries = 162;
inline constexpr unsigned kFieldLinkCrcErrors = 163;
inline constexpr unsigned kFieldLinkSpeed = 164;
inline constexpr unsigned kFieldLinkState = 165;
// From NVLink 5, in place of the older ones.
inline constexpr unsigned kFieldLinkSentBytes = 202;
inline constexpr unsigned kFieldLinkReceivedBytes = 204;
inline constexpr unsigned kFieldLinkBadPackets = 208;
inline constexpr unsigned kFieldLinkRecoveryEvents = 213;

inline constexpr unsigned kGpmVersion = 1;
inline constexpr unsigned kGpmGraphics = 1;
inline constexpr unsigned kGpmSm = 2;
inline constexpr unsigned kGpmTensor = 5;

inline constexpr unsigned kValueDouble = 0;
inline constexpr unsigned kValueUnsigned = 1;
inline constexpr unsigned kValueUnsignedLongLong = 3;
inline constexpr unsigned kValueSigned = 5;
inline constexpr unsigned kValueUnsignedShort = 6;

using Handle = void*;

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> bus_id;
};

struct Utilisation {
  unsigned gpu;
  unsigned memory;
};

struct Memory {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

struct Process {
  unsigned pid;
  std::uint64_t memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct Field {
  unsigned id;
  unsigned scope;
  std::int64_t timestamp;
  std::int64_t latency;
  unsigned type;
  int status;
  std::uint64_t value;  // A union, by `type`.
};

struct Event {
  Handle device;
  std::uint64_t type;
  std::uint64_t data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct Fabric {
  std::array<std::uint8_t, 16> cluster;
  int status;
  unsigned clique;
  std::uint8_t state;
};

struct GpmMetric {
  unsigned id;
  int status;
  double value;
  std::array<char*, 3> texts;
};

// The array has grown from release to release under one version, so the library reads only `count` of it.
struct GpmQuery {
  unsigned version;
  unsigned count;
  Handle earlier;
  Handle later;
  std::array<GpmMetric, 128> metrics;
};

template <typename... Arguments>
using Call = VendorCall<kFunctionNotFound, Arguments...>;

struct Library {
  void* loaded;
  Call<> init{loaded, "nvmlInit_v2"};
  Call<> shutdown{loaded, "nvmlShutdown"};
  Call<char*, unsigned> driver{loaded, "nvmlSystemGetDriverVersion"};
  Call<unsigned*> count{loaded, "nvmlDeviceGetCount_v2"};
  Call<unsigned, Handle*> device{loaded, "nvmlDeviceGetHandleByIndex_v2"};
  Call<Handle, char*, unsigned> uuid{loaded, "nvmlDeviceGetUUID"};
  Call<Handle, char*, unsigned> model{loaded, "nvmlDeviceGetName"};
  Call<Handle, char*, unsigned> serial{loaded, "nvmlDeviceGetSerial"};
  Call<Handle, char*, unsigned> vbios{loaded, "nvmlDeviceGetVbiosVersion"};
  Call<Handle, PciInfo*> pci{loaded, "nvmlDeviceGetPciInfo_v3"};
  Call<Handle, Utilisation*> utilisation{loaded, "nvmlDeviceGetUtilizationRates"};
  Call<Handle, Memory*> memory{loaded, "nvmlDeviceGetMemoryInfo"};
  Call<Handle, unsigned, unsigned*> clock{loaded, "nvmlDeviceGetClockInfo"};
  Call<Handle, std::uint64_t*> reasons{loaded, "nvmlDeviceGetCurrentClocksEventReasons"};
  Call<Handle, std::uint64_t*> old_reasons{loaded, "nvmlDeviceGetCurrentClocksThrottleReasons"};
  Call<Handle, unsigned, unsigned*> temperature{loaded, "nvmlDeviceGetTemperature"};
  Call<Handle, unsigned*> power{loaded, "nvmlDeviceGetPowerUsage"};
  Call<Handle, unsigned*> power_limit{loaded, "nvmlDeviceGetEnforcedPowerLimit"};
  Call<Handle, std::uint64_t*> energy{loaded, "nvmlDeviceGetTotalEnergyConsumption"};
  Call<Handle, unsigned*, unsigned*, unsigned*, unsigned*> remapped{loaded, "nvmlDeviceGetRemappedRows"};
  Call<Handle, unsigned*> width{loaded, "nvmlDeviceGetCurrPcieLinkWidth"};
  Call<Handle, unsigned*> full_width{loaded, "nvmlDeviceGetMaxPcieLinkWidth"};
  Call<Handle, unsigned*> generation{loaded, "nvmlDeviceGetCurrPcieLinkGeneration"};
  Call<Handle, unsigned*, Process*> processes{loaded, "nvmlDeviceGetComputeRunningProcesses_v3"};
  Call<Handle, unsigned*, unsigned*> mig_mode{loaded, "nvmlDeviceGetMigMode"};
  Call<Handle, unsigned*> mig_slots{loaded, "nvmlDeviceGetMaxMigDeviceCount"};
  Call<Handle, unsigned, Handle*> mig_device{loaded, "nvmlDeviceGetMigDeviceHandleByIndex"};
  Call<Handle, unsigned*> instance{loaded, "nvmlDeviceGetGpuInstanceId"};
  Call<Handle, Fabric*> fabric{loaded, "nvmlDeviceGetGpuFabricInfo"};
  Call<Handle, int, Field*> fields{loaded, "nvmlDeviceGetFieldValues"};
  Call<Handle, unsigned, unsigned*> link_state{loaded, "nvmlDeviceGetNvLinkState"};
  Call<Handle, unsigned, PciInfo*> remote_pci{loaded, "nvmlDeviceGetNvLinkRemotePciInfo_v2"};
  Call<Handle, unsigned, unsigned*> remote_type{loaded, "nvmlDeviceGetNvLinkRemoteDeviceType"};
  Call<Handle*> create_events{loaded, "nvmlEventSetCreate"};
  Call<Handle> free_events{loaded, "nvmlEventSetFree"};
  Call<Handle, std::uint64_t, Handle> register_events{loaded, "nvmlDeviceRegisterEvents"};
  Call<Handle, Event*, unsigned> next_event{loaded, "nvmlEventSetWait_v2"};
  Call<Handle*> new_sample{loaded, "nvmlGpmSampleAlloc"};
  Call<Handle, Handle> take_sample{loaded, "nvmlGpmSampleGet"};
  Call<GpmQuery*> compare_samples{loaded, "nvmlGpmMetricsGet"};
};

}  // namespace walkdown::inline collect::nvml
