#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "model/evidence.h"
#include "resolve/clocks.h"
#include "resolve/resolver.h"
#include "resolve/source.h"

namespace walkdown {

// Chooses the job, marks the logs of other jobs, and joins its ranks to processes and GPUs.
Result<void> ResolveJob(std::span<Source> sources, const ResolveOptions& options, const Clocks& clocks,
                        PartTable& parts, Evidence& evidence);

}  // namespace walkdown
