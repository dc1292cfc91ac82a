// A reset and a reboot, on the node itself and as root.
#pragma once

#include <string>

#include "base/result.h"

namespace walkdown::inline hooks {

// `gpu` is a UUID, a PCI address or an index. It waits for the agent to close the driver.
Result<void> ResetGpu(const std::string& root, const std::string& gpu);
// With a `boot` id, a node that has booted since is left alone.
Result<void> RebootNode(const std::string& root, const std::string& boot);

}  // namespace walkdown::inline hooks
