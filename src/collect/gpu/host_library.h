#pragma once

#include <string>

#include "base/host_fs.h"

namespace walkdown::inline collect {

// A vendor's library, from the loader's own path or else from where the host's driver keeps it. So a
// container needs no runtime to put it there. Fails with kNotFound when there is none.
Result<void*> LoadHostLibrary(const HostFs& fs, const std::string& name);

}  // namespace walkdown::inline collect
