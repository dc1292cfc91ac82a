// Compares src/collect/gpu/nvml.h with NVIDIA's own header. It compiles only if they agree, and then lists
// the functions that it compared, so that none of ours is left out. Without that header it does nothing.
#if __has_include(<nvml.h>)
#include <dlfcn.h>
#include <nvml.h>

#include <cstddef>
#include <cstdio>
#include <type_traits>

#include "collect/gpu/nvml.h"

namespace {

using namespace walkdown::nvml;

#define SAME(ours, theirs) static_assert((ours) == static_cast<decltype(ours)>(theirs))
#define MEMBER(Ours, ours, Theirs, theirs)                                                            \
  static_assert(sizeof(Ours) == sizeof(Theirs) && offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))

SAME(kSuccess, NVML_SUCCESS);
SAME(kInvalidArgument, NVML_ERROR_INVALID_ARGUMENT);
SAME(kNotSupported, NVML_ERROR_NOT_SUPPORTED);
SAME(kNoPermission, NVML_ERROR_NO_PERMISSION);
SAME(kNotFound, NVML_ERROR_NOT_FOUND);
SAME(kInsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE);
SAME(kInsufficientPower, NVML_ERROR_INSUFFICIENT_POWER);
SAME(kDriverNotLoaded, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(kTimeout, NVML_ERROR_TIMEOUT);
SAME(kFunctionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME(kGpuIsLost, NVML_ERROR_GPU_IS_LOST);
SAME(kResetRequired, NVML_ERROR_RESET_REQUIRED);
SAME(kBlockedBySystem, NVML_ERROR_OPERATING_SYSTEM);
SAME(kVersionMismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME(kDeprecated, NVML_ERROR_DEPRECATED);
SAME(kClockSm, NVML_CLOCK_SM);
SAME(kClockMemory, NVML_CLOCK_MEM);
SAME(kTemperatureGpu, NVML_TEMPERATURE_GPU);
SAME(kRemoteGpu, NVML_NVLINK_DEVICE_TYPE_GPU);
SAME(kRemoteSwitch, NVML_NVLINK_DEVICE_TYPE_SWITCH);
SAME(kFabricCompleted, NVML_GPU_FABRIC_STATE_COMPLETED);
SAME(kEventXid, nvmlEventTypeXidCriticalError);
SAME(kNotAvailable, NVML_VALUE_NOT_AVAILABLE);
SAME(kFieldCorrectableEcc, NVML_FI_DEV_ECC_SBE_VOL_TOTAL);
SAME(kFieldUncorrectableEcc, NVML_FI_DEV_ECC_DBE_VOL_TOTAL);
SAME(kFieldMemoryTemperature, NVML_FI_DEV_MEMORY_TEMP);
SAME(kFieldCommonLinkSpeed, NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON);
SAME(kFieldLinkCount, NVML_FI_DEV_NVLINK_LINK_COUNT);
SAME(kFieldPcieReplays, NVML_FI_DEV_PCIE_REPLAY_COUNTER);
SAME(kFieldLinkSentKib, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
SAME(kFieldLinkReceivedKib, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
SAME(kFieldLinkReplays, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY);
SAME(kFieldLinkRecoveries, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY);
SAME(kFieldLinkCrcErrors, NVML_FI_DEV_NVLINK_ERROR_DL_CRC);
SAME(kFieldLinkSpeed, NVML_FI_DEV_NVLINK_GET_SPEED);
SAME(kFieldLinkState, NVML_FI_DEV_NVLINK_GET_STATE);
SAME(kFieldLinkSentBytes, NVML_FI_DEV_NVLINK_COUNT_XMIT_BYTES);
SAME(kFieldLinkReceivedBytes, NVML_FI_DEV_NVLINK_COUNT_RCV_BYTES);
SAME(kFieldLinkBadPackets, NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS);
SAME(kFieldLinkRecoveryEvents, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS);
SAME(kGpmVersion, NVML_GPM_METRICS_GET_VERSION);
SAME(kGpmGraphics, NVML_GPM_METRIC_GRAPHICS_UTIL);
SAME(kGpmSm, NVML_GPM_METRIC_SM_UTIL);
SAME(kGpmTensor, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
SAME(kValueDouble, NVML_VALUE_TYPE_DOUBLE);
SAME(kValueUnsigned, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME(kValueUnsignedLongLong, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
SAME(kValueSigned, NVML_VALUE_TYPE_SIGNED_INT);
SAME(kValueUnsignedShort, NVML_VALUE_TYPE_UNSIGNED_SHORT);

MEMBER(PciInfo, bus, nvmlPciInfo_t, bus);
MEMBER(PciInfo, bus_id, nvmlPciInfo_t, busId);
MEMBER(Utilisation, gpu, nvmlUtilization_t, gpu);
MEMBER(Utilisation, memory, nvmlUtilization_t, memory);
MEMBER(Memory, total, nvmlMemory_t, total);
MEMBER(Memory, used, nvmlMemory_t, used);
MEMBER(Process, pid, nvmlProcessInfo_t, pid);
MEMBER(Process, memory, nvmlProcessInfo_t, usedGpuMemory);
MEMBER(Process, gpu_instance, nvmlProcessInfo_t, gpuInstanceId);
MEMBER(Field, id, nvmlFieldValue_t, fieldId);
MEMBER(Field, scope, nvmlFieldValue_t, scopeId);
MEMBER(Field, type, nvmlFieldValue_t, valueType);
MEMBER(Field, status, nvmlFieldValue_t, nvmlReturn);
MEMBER(Field, value, nvmlFieldValue_t, value);
MEMBER(Event, data, nvmlEventData_t, eventData);
MEMBER(Fabric, cluster, nvmlGpuFabricInfo_t, clusterUuid);
MEMBER(Fabric, status, nvmlGpuFabricInfo_t, status);
MEMBER(Fabric, state, nvmlGpuFabricInfo_t, state);
MEMBER(GpmMetric, id, nvmlGpmMetric_t, metricId);
MEMBER(GpmMetric, status, nvmlGpmMetric_t, nvmlReturn);
MEMBER(GpmMetric, value, nvmlGpmMetric_t, value);
SAME(offsetof(GpmQuery, count), offsetof(nvmlGpmMetricsGet_t, numMetrics));
SAME(offsetof(GpmQuery, earlier), offsetof(nvmlGpmMetricsGet_t, sample1));
SAME(offsetof(GpmQuery, later), offsetof(nvmlGpmMetricsGet_t, sample2));
SAME(offsetof(GpmQuery, metrics), offsetof(nvmlGpmMetricsGet_t, metrics));

// Two types are passed alike when they, or what they point to, have one size. Their handles are opaque.
template <typename Ours, typename Theirs>
constexpr bool Alike() {
  if constexpr (std::is_same_v<Ours, Handle>) {
    return std::is_same_v<Theirs, nvmlDevice_t> || std::is_same_v<Theirs, nvmlEventSet_t> ||
           std::is_same_v<Theirs, nvmlGpmSample_t>;
  } else if constexpr (std::is_same_v<Ours, GpmQuery>) {
    return std::is_same_v<Theirs, nvmlGpmMetricsGet_t>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return Alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> && sizeof(Ours) == sizeof(Theirs);
  }
}

template <typename... Ours, typename... Theirs>
void Compare(const Call<Ours...>& ours, const char* name, nvmlReturn_t (*)(Theirs...)) {
  static_assert((Alike<Ours, Theirs>() && ...));
  std::printf("%s %s\n", ours.name, name);
}

}  // namespace

int main() {
  const Library library{RTLD_DEFAULT};
#define FUNCTION(ours, theirs) Compare(library.ours, #theirs, static_cast<decltype(&(theirs))>(nullptr))
  FUNCTION(init, nvmlInit_v2);
  FUNCTION(shutdown, nvmlShutdown);
  FUNCTION(driver, nvmlSystemGetDriverVersion);
  FUNCTION(count, nvmlDeviceGetCount_v2);
  FUNCTION(device, nvmlDeviceGetHandleByIndex_v2);
  FUNCTION(uuid, nvmlDeviceGetUUID);
  FUNCTION(model, nvmlDeviceGetName);
  FUNCTION(serial, nvmlDeviceGetSerial);
  FUNCTION(vbios, nvmlDeviceGetVbiosVersion);
  FUNCTION(pci, nvmlDeviceGetPciInfo_v3);
  FUNCTION(utilisation, nvmlDeviceGetUtilizationRates);
  FUNCTION(memory, nvmlDeviceGetMemoryInfo);
  FUNCTION(clock, nvmlDeviceGetClockInfo);
  FUNCTION(reasons, nvmlDeviceGetCurrentClocksEventReasons);
  FUNCTION(old_reasons, nvmlDeviceGetCurrentClocksThrottleReasons);
  FUNCTION(temperature, nvmlDeviceGetTemperature);
  FUNCTION(power, nvmlDeviceGetPowerUsage);
  FUNCTION(power_limit, nvmlDeviceGetEnforcedPowerLimit);
  FUNCTION(energy, nvmlDeviceGetTotalEnergyConsumption);
  FUNCTION(remapped, nvmlDeviceGetRemappedRows);
  FUNCTION(width, nvmlDeviceGetCurrPcieLinkWidth);
  FUNCTION(full_width, nvmlDeviceGetMaxPcieLinkWidth);
  FUNCTION(generation, nvmlDeviceGetCurrPcieLinkGeneration);
  FUNCTION(processes, nvmlDeviceGetComputeRunningProcesses_v3);
  FUNCTION(mig_mode, nvmlDeviceGetMigMode);
  FUNCTION(mig_slots, nvmlDeviceGetMaxMigDeviceCount);
  FUNCTION(mig_device, nvmlDeviceGetMigDeviceHandleByIndex);
  FUNCTION(instance, nvmlDeviceGetGpuInstanceId);
  FUNCTION(fabric, nvmlDeviceGetGpuFabricInfo);
  FUNCTION(fields, nvmlDeviceGetFieldValues);
  FUNCTION(link_state, nvmlDeviceGetNvLinkState);
  FUNCTION(remote_pci, nvmlDeviceGetNvLinkRemotePciInfo_v2);
  FUNCTION(remote_type, nvmlDeviceGetNvLinkRemoteDeviceType);
  FUNCTION(create_events, nvmlEventSetCreate);
  FUNCTION(free_events, nvmlEventSetFree);
  FUNCTION(register_events, nvmlDeviceRegisterEvents);
  FUNCTION(next_event, nvmlEventSetWait_v2);
  FUNCTION(new_sample, nvmlGpmSampleAlloc);
  FUNCTION(take_sample, nvmlGpmSampleGet);
  FUNCTION(compare_samples, nvmlGpmMetricsGet);
}
#endif
