#include "collect/gpu/host_library.h"

#include <fmt/format.h>

#include <array>

#include "collect/gpu/vendor_library.h"
#include "collect/host_links.h"

namespace walkdown::inline collect {
namespace {

// NVIDIA's GPU Operator runs the driver in a container, and mounts that container's root on the host.
constexpr auto kDriverRoots = std::to_array<std::string_view>({"run/nvidia/driver", ""});
// The first is GKE's.
constexpr auto kDriverLibraryFolders = std::to_array<std::string_view>(
    {"home/kubernetes/bin/nvidia/lib64", "opt/rocm/lib", "usr/lib/x86_64-linux-gnu",
     "usr/lib/aarch64-linux-gnu", "usr/lib64", "usr/local/lib", "usr/lib"});

}  // namespace

Result<void*> LoadHostLibrary(const HostFs& fs, const std::string& name) {
  if (void* const library = LoadLibrary({name.c_str()})) return library;
  Error failure{.kind = ErrorKind::kNotFound, .message = name + " is not installed"};
  for (const std::string_view driver_root : kDriverRoots) {
    const HostFs driver(fs.Path(FollowHostLinks(fs, driver_root)));
    for (const std::string_view folder : kDriverLibraryFolders) {
      const std::string path = FollowHostLinks(driver, fmt::format("{}/{}", folder, name));
      if (!driver.Exists(path)) continue;
      if (void* const library = LoadLibrary({driver.Path(path).c_str()})) return library;
      const char* const reason = ::dlerror();
      if (failure.kind == ErrorKind::kNotFound)
        failure = {.kind = ErrorKind::kUnreadable,
                   .message = fmt::format("{} does not load: {}", name, reason == nullptr ? path : reason)};
    }
  }
  return std::unexpected(failure);
}

}  // namespace walkdown::inline collect
