#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "model/evidence/evidence.h"
#include "resolve/resolver.h"
#include "resolve/source.h"
#include "resolve/timeline/clocks.h"
#include "resolve/topology/device_names.h"

namespace walkdown::inline resolve {

// Chooses the job and its attempt, marks the logs of other jobs, and joins its ranks to processes and GPUs.
Result<void> ResolveJob(std::span<Source> sources, const ResolveOptions& options, const DeviceNames& names,
                        const Clocks& clocks, PartTable& parts, Evidence& evidence);

}  // namespace walkdown::inline resolve
