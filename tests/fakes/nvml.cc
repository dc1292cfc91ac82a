// A libnvidia-ml.so.1 with H100s behind it. Each call sleeps as a trip to the driver would.
#include "collect/gpu/nvml.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <span>
#include <thread>

#include "fakes/settings.h"

namespace {

using namespace walkdown::nvml;
using walkdown::fake::Now;
using walkdown::fake::Setting;

constexpr int kLinks = 18;

struct Device {
  int index = 0;
  bool instance = false;
  double reported_xid = 0;
};

std::array<std::array<Device, 2>, 64> devices;
double started = 0;
std::ifstream driver;  // It stands for /dev/nvidiactl.

Device& Of(Handle handle) { return *static_cast<Device*>(handle); }
double Get(Handle handle, std::string_view key, double otherwise = 0) {
  return Setting(Of(handle).index, key, otherwise);
}
double Wobble(Handle handle) { return std::sin(Now() * 7 + Of(handle).index); }

// NVML's simple queries take a few hundred microseconds, and its energy counter a few milliseconds.
int Enter(Handle handle, double cost = 1) {
  std::this_thread::sleep_for(
      std::chrono::duration<double, std::micro>(cost * Get(handle, "latency_us", 300)));
  while (Get(handle, "hang") > 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return Get(handle, "lost") > 0 ? kGpuIsLost : kSuccess;
}

template <typename T>
int Answer(Handle handle, T* out, double value, double cost = 1) {
  *out = static_cast<T>(value);
  return Enter(handle, cost);
}

int Text(char* out, unsigned size, const std::string& text) {
  out[text.copy(out, size - 1)] = '\0';
  return kSuccess;
}

void Address(PciInfo* pci, int bus) {
  *pci = {.bus = static_cast<unsigned>(bus)};
  std::ignore = std::snprintf(pci->bus_id.data(), pci->bus_id.size(), "00000000:%02X:00.0", bus);
}

// Negative for a field that an H100 lacks.
double FieldValue(Handle handle, const Field& field, int bad_link, int down_link) {
  const auto link = static_cast<int>(field.scope);
  switch (field.id) {
    case kFieldCorrectableEcc:
    case kFieldLinkRecoveries:
    case kFieldLinkReplays:
    case kFieldPcieReplays: return 0;
    case kFieldUncorrectableEcc: return Get(handle, "uncorrectable_ecc");
    case kFieldMemoryTemperature: return 61;
    case kFieldLinkCount: return kLinks;
    case kFieldCommonLinkSpeed:
    case kFieldLinkSpeed: return 26562;
    case kFieldLinkSentKib:
    case kFieldLinkReceivedKib: return (Now() - started) * 26562e6 * Get(handle, "link_share", 0.25) / 1024;
    case kFieldLinkCrcErrors: return link == bad_link ? (Now() - started) * 500 : 0;
    case kFieldLinkState: return link == down_link ? 0 : 1;
    default: return -1;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() {
  started = Now();
  if (const char* const path = std::getenv("FAKE_DRIVER"))
    driver.open(path);  // NOLINT(concurrency-mt-unsafe)
  return static_cast<int>(Setting(-1, "init_status"));
}
int nvmlShutdown() {
  driver.close();
  return kSuccess;
}
int nvmlSystemGetDriverVersion(char* out, unsigned size) {
  return Text(out, size, Setting(-1, "new_driver") == 0 ? "570.86.15" : "575.51.03");
}
int nvmlDeviceGetCount_v2(unsigned* out) {
  *out = static_cast<unsigned>(Setting(-1, "gpus", 8));
  return kSuccess;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* out) {
  devices.at(index) = {{{static_cast<int>(index)}, {static_cast<int>(index), true}}};
  *out = devices.at(index).data();
  return Enter(*out);
}
int nvmlDeviceGetUUID(Handle handle, char* out, unsigned size) {
  std::ignore =
      std::snprintf(out, size, "%s-%08x-0000-4000-8000-%012x", Of(handle).instance ? "MIG" : "GPU",
                    static_cast<unsigned>(Get(handle, "serial")), static_cast<unsigned>(Of(handle).index));
  return Enter(handle);
}
int nvmlDeviceGetName(Handle, char* out, unsigned size) { return Text(out, size, "NVIDIA H100 80GB HBM3"); }
int nvmlDeviceGetSerial(Handle handle, char* out, unsigned size) {
  return Text(out, size, std::to_string(1650000 + Of(handle).index));
}
int nvmlDeviceGetVbiosVersion(Handle, char* out, unsigned size) { return Text(out, size, "96.00.99.00.01"); }
int nvmlDeviceGetPciInfo_v3(Handle handle, PciInfo* out) {
  Address(out, 0x13 + 0x10 * Of(handle).index);
  return Enter(handle);
}
int nvmlDeviceGetUtilizationRates(Handle handle, Utilisation* out) {
  out->memory = 40;
  return Answer(handle, &out->gpu, Get(handle, "utilisation", 99));
}
int nvmlDeviceGetMemoryInfo(Handle handle, Memory* out) {
  const std::uint64_t total = std::uint64_t{Of(handle).instance ? 10U : 80U} << 30U;
  *out = {total, total / 4, total / 4 * 3};
  return Enter(handle);
}
int nvmlDeviceGetClockInfo(Handle handle, unsigned clock, unsigned* out) {
  return Answer(handle, out, clock == kClockSm ? Get(handle, "clock", 1980) : 2619);
}
int nvmlDeviceGetCurrentClocksEventReasons(Handle handle, std::uint64_t* out) {
  return Answer(handle, out, Get(handle, "reasons"));
}
int nvmlDeviceGetTemperature(Handle handle, unsigned, unsigned* out) {
  return Answer(handle, out, Get(handle, "temperature", 64) + Wobble(handle));
}
int nvmlDeviceGetPowerUsage(Handle handle, unsigned* out) {
  return Answer(handle, out, 1e3 * (Get(handle, "watts", 600) + 5 * Wobble(handle)));
}
int nvmlDeviceGetEnforcedPowerLimit(Handle handle, unsigned* out) { return Answer(handle, out, 700e3); }
int nvmlDeviceGetTotalEnergyConsumption(Handle handle, std::uint64_t* out) {
  return Answer(handle, out, (Now() - started) * 600e3, 10);
}
int nvmlDeviceGetRemappedRows(Handle handle, unsigned* corrected, unsigned* uncorrected, unsigned* pending,
                              unsigned* failed) {
  *corrected = *uncorrected = *pending = 0;
  return Answer(handle, failed, Get(handle, "remap_failed"));
}
int nvmlDeviceGetCurrPcieLinkWidth(Handle handle, unsigned* out) {
  return Answer(handle, out, Get(handle, "width", 16));
}
int nvmlDeviceGetMaxPcieLinkWidth(Handle handle, unsigned* out) { return Answer(handle, out, 16); }
int nvmlDeviceGetCurrPcieLinkGeneration(Handle handle, unsigned* out) { return Answer(handle, out, 5); }
int nvmlDeviceGetComputeRunningProcesses_v3(Handle handle, unsigned* count, Process* out) {
  *out = {static_cast<unsigned>(Get(handle, "pid")), std::uint64_t{60} << 30U, kNoInstance, kNoInstance};
  return Answer(handle, count, out->pid == 0 ? 0 : 1, 3);
}
int nvmlDeviceGetMigMode(Handle handle, unsigned* current, unsigned* pending) {
  *pending = 0;
  return Answer(handle, current, Get(handle, "mig"));
}
int nvmlDeviceGetMaxMigDeviceCount(Handle handle, unsigned* out) { return Answer(handle, out, 7); }
int nvmlDeviceGetMigDeviceHandleByIndex(Handle handle, unsigned slot, Handle* out) {
  *out = &devices.at(static_cast<std::size_t>(Of(handle).index)).back();
  return slot == 0 ? kSuccess : kNotFound;
}
int nvmlDeviceGetGpuInstanceId(Handle handle, unsigned* out) { return Answer(handle, out, 9); }
int nvmlDeviceGetGpuFabricInfo(Handle handle, Fabric* out) {
  *out = {.status = static_cast<int>(Get(handle, "fabric_status")), .state = kFabricCompleted};
  return Enter(handle);
}
int nvmlDeviceGetFieldValues(Handle handle, int count, Field* fields) {
  const auto bad_link = static_cast<int>(Get(handle, "bad_link", -1));
  const auto down_link = static_cast<int>(Get(handle, "down_link", -1));
  for (Field& field : std::span(fields, static_cast<std::size_t>(count))) {
    const double value = FieldValue(handle, field, bad_link, down_link);
    field.type = kValueUnsignedLongLong;
    field.status = value < 0 ? kNotSupported : kSuccess;
    field.value = static_cast<std::uint64_t>(std::max(value, 0.0));
  }
  return Enter(handle, 1 + count / 5.0);
}
int nvmlDeviceGetNvLinkRemotePciInfo_v2(Handle handle, unsigned link, PciInfo* out) {
  Address(out, 5 + static_cast<int>(link % 4));
  return Enter(handle);
}
int nvmlDeviceGetNvLinkRemoteDeviceType(Handle handle, unsigned, unsigned* out) {
  return Answer(handle, out, kRemoteSwitch);
}
int nvmlGpmSampleAlloc(Handle* out) {
  // A sample here is only the GPU that it was taken of.
  static std::array<Handle, 1024> samples;
  static std::atomic<std::size_t> used = 0;
  *out = static_cast<void*>(&samples.at(used++ % samples.size()));
  return kSuccess;
}
int nvmlGpmSampleGet(Handle handle, Handle sample) {
  *static_cast<Handle*>(sample) = handle;
  return Get(handle, "sm_activity") > 0 ? Enter(handle) : kNotSupported;
}
int nvmlGpmMetricsGet(GpmQuery* query) {
  Handle handle = *static_cast<Handle*>(query->earlier);
  if (query->version != kGpmVersion || query->earlier == query->later ||
      handle != *static_cast<Handle*>(query->later))
    return kInvalidArgument;
  for (GpmMetric& metric : std::span(query->metrics).first(query->count)) {
    metric.status = metric.id == kGpmSm ? kSuccess : kNotSupported;
    metric.value = Get(handle, "sm_activity");
  }
  return kSuccess;
}
int nvmlEventSetCreate(Handle* out) {
  *out = static_cast<void*>(new Handle);
  return kSuccess;
}
int nvmlEventSetFree(Handle set) {
  delete static_cast<Handle*>(set);
  return kSuccess;
}
int nvmlDeviceRegisterEvents(Handle handle, std::uint64_t, Handle set) {
  *static_cast<Handle*>(set) = handle;
  return static_cast<int>(Get(handle, "register_status"));
}
int nvmlEventSetWait_v2(Handle set, Event* out, unsigned) {
  Handle handle = *static_cast<Handle*>(set);
  if (const double status = Get(handle, "wait_status"); status != 0) return static_cast<int>(status);
  const double xid = Get(handle, "xid");
  if (xid == 0 || xid == Of(handle).reported_xid) return kTimeout;
  Of(handle).reported_xid = xid;
  *out = {handle, kEventXid, static_cast<std::uint64_t>(xid), kNoInstance, kNoInstance};
  return kSuccess;
}
}
// NOLINTEND(readability-identifier-naming)
