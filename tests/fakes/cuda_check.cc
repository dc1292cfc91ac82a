// Compares src/check/cuda.h with NVIDIA's own header, as nvml_check.cc does for NVML.
#if __has_include(<cuda.h>)
#include <cuda.h>

#include <cstdio>
#include <type_traits>

#include "check/cuda.h"

namespace {

using namespace walkdown::cuda;

static_assert(kSuccess == CUDA_SUCCESS && kNotFound == CUDA_ERROR_NOT_FOUND);
static_assert(kComputeCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(std::is_same_v<DeviceAddress, CUdeviceptr>);

template <typename... Ours, typename... Theirs>
void Compare(const Call<Ours...>& ours, const char* name, CUresult (*)(Theirs...)) {
  static_assert(
      ((std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> && sizeof(Ours) == sizeof(Theirs)) && ...));
  std::printf("%s %s\n", ours.name, name);
}

}  // namespace

int main() {
  const Library library{RTLD_DEFAULT};
// The header renames some functions to their newest version.
#define NAME(function) #function
#define FUNCTION(ours, theirs) Compare(library.ours, NAME(theirs), static_cast<decltype(&(theirs))>(nullptr))
  FUNCTION(init, cuInit);
  FUNCTION(error_name, cuGetErrorName);
  FUNCTION(count, cuDeviceGetCount);
  FUNCTION(device, cuDeviceGet);
  FUNCTION(attribute, cuDeviceGetAttribute);
  FUNCTION(bus_id, cuDeviceGetPCIBusId);
  FUNCTION(retain_context, cuDevicePrimaryCtxRetain);
  FUNCTION(use_context, cuCtxSetCurrent);
  FUNCTION(load_module, cuModuleLoadData);
  FUNCTION(function, cuModuleGetFunction);
  FUNCTION(allocate, cuMemAlloc);
  FUNCTION(launch, cuLaunchKernel);
  FUNCTION(copy_to_host, cuMemcpyDtoH);
}
#endif
