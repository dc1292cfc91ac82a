#pragma once

#include <span>

#include "sim/fault.h"

// Every simulated fault: the function that its file in faults/ defines. Add a new one at the end.
// clang-format off
#define WALKDOWN_FAULTS(FAULT) \
  FAULT(GpuThermalFault) \
  FAULT(GpuPowerFault) \
  FAULT(GpuMemoryFault) \
  FAULT(GpuLostFault) \
  FAULT(GpuDriverFault) \
  FAULT(NvlinkDegradedFault) \
  FAULT(NvlinkDownFault) \
  FAULT(NvlinkSaturatedFault) \
  FAULT(NvswitchErrorFault) \
  FAULT(PcieDegradedFault) \
  FAULT(NicPauseStormFault) \
  FAULT(LinkErrorsFault) \
  FAULT(LinkFlapFault) \
  FAULT(LinkDownFault) \
  FAULT(SwitchDownFault) \
  FAULT(FabricImbalanceFault) \
  FAULT(FabricCongestionFault) \
  FAULT(FabricAclFault) \
  FAULT(FabricMiscabledFault) \
  FAULT(StorageSlowFault) \
  FAULT(HostCpuFault) \
  FAULT(HostOomFault) \
  FAULT(HostClockFault) \
  FAULT(ConfigTransportFault) \
  FAULT(ConfigMtuFault) \
  FAULT(RankSlowFault) \
  FAULT(RankStuckFault) \
  FAULT(JobGpuErrorFault) \
  FAULT(JobPausesFault) \
  FAULT(JobImbalanceFault) \
  FAULT(JobExceptionFault) \
  FAULT(JobGpuOomFault) \
  FAULT(JobCrashFault) \
  FAULT(JobMismatchFault) \
  FAULT(JobNumericsFault) \
  FAULT(JobTimeLimitFault) \
  FAULT(JobPreemptedFault) \
  FAULT(JobCancelledFault) \
  FAULT(StorageFullFault) \
  FAULT(StorageErrorFault) \
  FAULT(ConfigLimitsFault) \
  FAULT(ConfigNetworkFault) \
  FAULT(ConfigSoftwareFault) \
  FAULT(LinkUnreachableFault) \
  FAULT(HostDownFault) \
  FAULT(HostMemoryFault) \
  FAULT(ConfigPcieFault) \
  FAULT(LinkDegradedFault) \
  FAULT(GpuCorruptionFault) \
  FAULT(GpuDiagnosticFault) \
  FAULT(JobWorkloadFault)
// clang-format on

namespace walkdown::inline sim {

#define WALKDOWN_DECLARE_FAULT(name) FaultSpec name();
WALKDOWN_FAULTS(WALKDOWN_DECLARE_FAULT)
#undef WALKDOWN_DECLARE_FAULT

std::span<const FaultSpec> AllFaultSpecs();
// Null for a cause that has no simulated fault.
const FaultSpec* FindFaultSpec(const CauseId& cause);

}  // namespace walkdown::inline sim
