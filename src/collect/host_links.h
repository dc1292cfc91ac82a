#pragma once

#include <string>
#include <string_view>

#include "base/host_fs.h"

namespace walkdown::inline collect {

// Where the path leads as the host sees it, relative to the root. In a container, the kernel would look up an
// absolute link's target among the container's own files.
std::string FollowHostLinks(const HostFs& fs, std::string_view path);

}  // namespace walkdown::inline collect
