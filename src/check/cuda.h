// The part of CUDA's driver interface that is used. tests/fakes/cuda_check.cc compares it with cuda.h.
#pragma once

#include <cstddef>

#include "collect/gpu/vendor_library.h"

namespace walkdown::inline check::cuda {

inline constexpr int kSuccess = 0;
inline constexpr int kNotFound = 500;
inline constexpr int kComputeCapabilityMajor = 75;

using Handle = void*;
using DeviceAddress = unsigned long long;

template <typename... Arguments>
using Call = VendorCall<kNotFound, Arguments...>;

struct Library {
  void* loaded;
  Call<unsigned> init{loaded, "cuInit"};
  Call<int, const char**> error_name{loaded, "cuGetErrorName"};
  Call<int*> count{loaded, "cuDeviceGetCount"};
  Call<int*, int> device{loaded, "cuDeviceGet"};
  Call<int*, int, int> attribute{loaded, "cuDeviceGetAttribute"};
  Call<char*, int, int> bus_id{loaded, "cuDeviceGetPCIBusId"};
  Call<Handle*, int> retain_context{loaded, "cuDevicePrimaryCtxRetain"};
  Call<Handle> use_context{loaded, "cuCtxSetCurrent"};
  Call<Handle*, const void*> load_module{loaded, "cuModuleLoadData"};
  Call<Handle*, Handle, const char*> function{loaded, "cuModuleGetFunction"};
  Call<DeviceAddress*, std::size_t> allocate{loaded, "cuMemAlloc_v2"};
  Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**>
      launch{loaded, "cuLaunchKernel"};
  Call<void*, DeviceAddress, std::size_t> copy_to_host{loaded, "cuMemcpyDtoH_v2"};
};

}  // namespace walkdown::inline check::cuda
