// A libcuda.so.1 for the GPUs of nvml.cc. It computes nothing, and leaves each kernel's source in
// FAKE_GPUS.ptx.
#include "check/cuda.h"

#include <cstdio>
#include <cstring>
#include <thread>

#include "fakes/settings.h"

namespace {

using namespace walkdown::cuda;
using walkdown::fake::Setting;

thread_local int own_device = 0;
thread_local int launches = 0;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned) { return kSuccess; }
int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(Setting(-1, "gpus", 8));
  return kSuccess;
}
int cuDeviceGet(int* device, int number) {
  *device = own_device = number;
  return kSuccess;
}
int cuDeviceGetAttribute(int* value, int, int device) {
  *value = static_cast<int>(Setting(device, "generation", 9));
  return kSuccess;
}
int cuDeviceGetPCIBusId(char* text, int size, int device) {
  std::ignore = std::snprintf(text, static_cast<std::size_t>(size), "0000:%02X:00.0", 0x13 + 0x10 * device);
  return kSuccess;
}
int cuDevicePrimaryCtxRetain(Handle*, int) { return kSuccess; }
int cuCtxSetCurrent(Handle) { return kSuccess; }
int cuModuleLoadData(Handle*, const void* source) {
  const char* const path = std::getenv("FAKE_GPUS");  // NOLINT(concurrency-mt-unsafe)
  if (own_device == 0 && path != nullptr)
    std::ofstream(std::string(path) + ".ptx") << static_cast<const char*>(source);
  return kSuccess;
}
int cuModuleGetFunction(Handle*, Handle, const char*) { return kSuccess; }
int cuMemAlloc_v2(DeviceAddress*, std::size_t) { return kSuccess; }
int cuLaunchKernel(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
                   void**, void**) {
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  ++launches;
  return static_cast<int>(Setting(own_device, "launch_status"));
}
int cuMemcpyDtoH_v2(void* results, DeviceAddress, std::size_t) {
  const bool wrong = Setting(own_device, "always_wrong") > 0 || Setting(own_device, "wrong_at") == launches;
  std::memset(results, wrong ? 1 : 0, 1);
  return kSuccess;
}
}
// NOLINTEND(readability-identifier-naming)
