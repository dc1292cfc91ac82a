// A GPU cannot be reset while any process has the driver open. This file asks the agent to close it.
#pragma once

#include <sys/stat.h>

#include <chrono>

#include "base/host_fs.h"
#include "base/time.h"

namespace walkdown::inline collect {

inline constexpr std::string_view kRunFolder = "run/walkdown";
inline constexpr const char* kResetNotice = "gpu-reset";
// It covers the agent's longest interval. A reset that was killed must not leave the node blind.
inline constexpr Duration kResetNoticeLasts = 7min;

inline bool IsResetAnnounced(const HostFs& fs) {
  struct stat status{};
  if (::stat((fs.Path(kRunFolder) + "/" + kResetNotice).c_str(), &status) != 0) return false;
  return std::chrono::abs(std::chrono::system_clock::now() -
                          std::chrono::system_clock::from_time_t(status.st_mtime)) < kResetNoticeLasts;
}

}  // namespace walkdown::inline collect
